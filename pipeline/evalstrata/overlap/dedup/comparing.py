"""Compiled loops that compare items: MinHash and exact Jaccard."""

from typing import Any

from numba import int64, uint8, uint32, uint64

from evalstrata.text.kernels import Array, helper, kernel

PERMUTATIONS = 128


@kernel
def sign(values: Array, starts: Array, ends: Array, a: Array, b: Array, signatures: Array) -> None:
    """MinHash under datasketch's `affine32` scheme: MurmurHash3's finaliser, then a·h + b."""
    for row in range(len(starts)):
        signature = signatures[row]
        for each in range(PERMUTATIONS):
            signature[each] = 0xFFFFFFFF
        at, last = starts[row], ends[row] - 1
        while at <= last:
            # Four at a time, for fewer trips to memory. Repeating the last one changes nothing.
            h0, h1 = _finalise(values[at]), _finalise(values[min(at + 1, last)])
            h2, h3 = _finalise(values[min(at + 2, last)]), _finalise(values[min(at + 3, last)])
            for each in range(PERMUTATIONS):
                times, plus = a[each], b[each]
                low = min(uint32(times * h0 + plus), uint32(times * h1 + plus))
                high = min(uint32(times * h2 + plus), uint32(times * h3 + plus))
                signature[each] = min(signature[each], min(low, high))
            at += 4


@helper
def _finalise(value: int) -> int:
    value = uint32((value ^ value >> 16) * 0x85EBCA6B)
    value = uint32((value ^ value >> 13) * 0xC2B2AE35)
    return uint32(value ^ value >> 16)


@kernel
def band(signatures: Array, width: int, first: int, keys: Array) -> None:
    """Hash each band of each signature, into the columns of `keys` from `first`."""
    for each in range(len(keys)):
        for row in range(len(signatures)):
            key = uint64(0)
            for place in range(each * width, (each + 1) * width):
                key = (key + signatures[row, uint64(place)]) * uint64(0x9E3779B97F4A7C15)
            keys[each, first + row] = key >> uint64(32)


@helper
def _jaccard(sets: Any, left: int, right: int, own_only: bool, table: Array) -> float:
    """Exact, through a hash table whose entries hold a shingle and the sides it was seen on."""
    values, own, starts, ends = sets
    size = 64
    while size < 4 * (ends[left] - starts[left] + ends[right] - starts[right]):
        size *= 2
    for slot in range(size):
        table[slot] = 0
    shared = union = 0
    for side in range(1, 3):
        row = left if side == 1 else right
        for at in range(starts[row], ends[row]):
            if own_only and not own[at]:
                continue
            value = values[at]
            slot = value & (size - 1)
            while table[slot] and table[slot] >> 2 != value:
                slot = (slot + 1) & (size - 1)
            union += table[slot] == 0
            shared += side == 2 and table[slot] & 3 == 1
            table[slot] |= value << 2 | side
    return shared / union if union else 1.0


@kernel
def jaccards(sets: Any, left: Array, right: Array, table: Array, similarities: Array) -> None:
    for pair in range(len(left)):
        similarities[pair] = _jaccard(sets, left[pair], right[pair], pair < 0, table)


@helper
def _root(parents: Array, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def unite(parents: Array, left: Array, right: Array) -> None:
    """Merge the groups of each pair, and point every row at the lowest of its group."""
    for pair in range(len(left)):
        one, other = _root(parents, left[pair]), _root(parents, right[pair])
        parents[max(one, other)] = min(one, other)
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]


@kernel
def link(
    sets: Any,
    sketches: Array,
    buckets: Any,
    crowded: Array,
    limits: tuple[float, float],
    table: Array,
    parents: Array,
) -> None:
    """Merge the groups of rows that share a bucket, pass the sketch and are truly similar."""
    members, starts, ends = buckets
    threshold, least_agreement = limits
    for bucket in range(len(starts)):
        for first in range(starts[bucket], ends[bucket]):
            left = int64(members[first])
            if crowded[left]:
                continue
            for second in range(starts[bucket], ends[bucket]):
                right = int64(members[second])
                if second <= first and not crowded[right]:
                    continue
                one, other = _root(parents, left), _root(parents, right)
                if one == other:
                    continue
                agreement = uint8(0)
                for each in range(PERMUTATIONS):
                    agreement = uint8(agreement + (sketches[left, each] == sketches[right, each]))
                similar = agreement >= least_agreement
                for step in range(2):
                    similar = similar and _jaccard(sets, left, right, step == 1, table) >= threshold
                if similar:
                    parents[max(one, other)] = min(one, other)
