"""Seeds: runs of an item's tokens which, met in a corpus, start a comparison."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import uint32, uint64
from numpy.typing import NDArray

from evalstrata.core.columns import places_in_group
from evalstrata.text.kernels import Array, helper, kernel

SHORTEST = 3
GATE = -1
_TILE = 5
_MOST_TILES = 8
_STRIDE = 8
# A run that more items than this have says too little about any of them.
_CROWD = 16
_PRIME = uint64(0x9E3779B97F4A7C15)
_HALF = uint64(32)


class Spans(NamedTuple):
    """Runs of tokens, and the items that they belong to."""

    items: NDArray[np.integer]
    starts: NDArray[np.integer]
    stops: NDArray[np.integer]

    def where(self, chosen: Array) -> "Spans":
        return Spans(*(column[chosen] for column in self))

    def at_least(self, tokens: int) -> "Spans":
        return self.where(self.stops - self.starts >= tokens)

    def each_token(self) -> "Spans":
        of = np.repeat(np.arange(len(self.items)), self.stops - self.starts)
        starts = self.starts[of] + places_in_group(of)
        return Spans.join(Spans(self.items[of], starts, starts + 1))

    @staticmethod
    def join(*several: "Spans") -> "Spans":
        return Spans(*(np.concatenate(c, dtype=np.int32) for c in zip(*several, strict=True)))


class Gated(NamedTuple):
    """Runs that many items have. Each counts only if its key follows within `reach` tokens."""

    spans: Spans
    keys: NDArray[np.uint32]
    reach: int


class Seeds(NamedTuple):
    """Seeds sorted by hash, behind two bit filters that turn nearly all corpus text away."""

    hashes: NDArray[np.uint64]
    items: NDArray[np.integer]
    """GATE for a gated run, whose items are filed under that run extended by their keys."""
    starts: NDArray[np.integer]
    """Where the run is in the items' tokens; for a gate, its reach."""
    buckets: NDArray[np.int32]
    openings: NDArray[np.uint8]
    """A bit for each seed's first tokens. Small enough to stay in the processor's cache."""
    prefixes: NDArray[np.uint8]
    """Bits for longer prefixes, so that a seed of any length is followed token by token."""


def tiles(spans: Spans) -> Spans:
    """Short runs spread evenly over each span, so that a few edits leave one of them intact."""
    spans = spans.at_least(SHORTEST)
    lengths = spans.stops - spans.starts
    counts = np.minimum(-(-lengths // _TILE), _MOST_TILES)
    of = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(of)) - (np.cumsum(counts) - counts)[of]
    width = np.minimum(lengths, _TILE)[of]
    starts = spans.starts[of] + place * (lengths[of] - width) // np.maximum(counts[of] - 1, 1)
    return Spans.join(Spans(spans.items[of], starts, starts + width))


def is_crowded(tokens: Array, spans: Spans) -> NDArray[np.bool_]:
    """Tiles that many items have, or that are as common in any corpus as a row of dashes."""
    first, third, last = tokens[spans.starts], tokens[spans.starts + 2], tokens[spans.stops - 1]
    return (_repeats(hash_spans(tokens, spans)) > _CROWD) | ((first == third) & (third == last))


def rarest(tokens: Array, spans: Spans, most: int = 1) -> Spans:
    """Of each item's spans, those that fewest others equal; the first of several such."""
    order = np.lexsort((_repeats(hash_spans(tokens, spans)), spans.items))
    return spans.where(order[places_in_group(spans.items[order]) < most])


def _repeats(hashes: Array) -> NDArray[np.int64]:
    which = pa.array(hashes).dictionary_encode().indices.to_numpy()
    return np.bincount(which)[which]


def hash_spans(
    tokens: Array, spans: Spans, openings: Array = None, prefixes: Array = None
) -> Array:
    """Each span's hash. Given the two filters, it also sets their bits."""
    hashes, unused = np.empty(len(spans.items), np.uint64), np.empty(0, np.uint8)
    filters = (unused, unused) if openings is None else (openings, prefixes)
    _fill_hashes(tokens, Spans.join(spans), hashes, *filters)
    return hashes


def make_seeds(tokens: Array, spans: Spans, gated: Gated) -> Seeds:
    spans, plain = Spans.join(spans, gated.spans), len(spans.items)
    longer = int(np.sum((spans.stops - spans.starts) // _STRIDE + 2))
    openings = np.zeros(min(4 * len(spans.items) + 64, 2**28), np.uint8)
    prefixes = np.zeros(min(2 * longer + 64, 2**28), np.uint8)
    hashes = hash_spans(tokens, spans, openings, prefixes)
    gates = np.unique(hashes[plain:])
    hashes = np.concatenate([hashes[:plain], extended.py_func(hashes[plain:], gated.keys), gates])
    reaches = np.full(len(gates), gated.reach)
    spans = Spans.join(spans, Spans(np.full(len(gates), GATE), reaches, reaches))
    count, order = len(hashes), np.argsort(hashes)
    sizes = np.bincount(place.py_func(hashes, count + 1).astype(np.int64), minlength=count + 1)
    buckets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    items, starts, _ = spans.where(order)
    return Seeds(hashes[order], items, starts, buckets, openings, prefixes)


@helper
def extended(state: int, token: int) -> int:
    """The hash of a run, given that of the run one token shorter. An empty run's is zero."""
    return (state ^ state >> _HALF ^ uint64(uint32(token))) * _PRIME


@helper
def place(state: Array, size: int) -> Array:
    """A hash scaled to a table's size, which keeps the order of hashes."""
    return (state >> _HALF) * np.uint64(size) >> _HALF


@helper
def is_checkpoint(length: int) -> bool:
    """The prefixes that have a bit. A long seed's are few, since each costs a cache miss."""
    return SHORTEST <= length <= _TILE + 1 or length % _STRIDE == 0


@helper
def has_bit(bits: Array, state: int) -> bool:
    bit = place(state, 8 * len(bits))
    return bits[bit >> uint64(3)] >> (bit & uint64(7)) & 1 != 0


@kernel
def _fill_hashes(tokens: Array, spans: Spans, out: Array, openings: Array, prefixes: Array) -> None:
    for span in range(len(out)):
        state, start = uint64(0), spans.starts[span]
        for at in range(start, spans.stops[span]):
            state = extended(state, tokens[at])
            if len(openings) and is_checkpoint(at - start + 1):
                bits = openings if at - start + 1 == SHORTEST else prefixes
                bit = place(state, 8 * len(bits))
                bits[bit >> uint64(3)] |= 1 << (bit & uint64(7))
        out[span] = state
