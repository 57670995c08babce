"""Finding similar sets of shingles: MinHash (Broder 1997) proposes, exact Jaccard decides."""

from collections.abc import Iterator
from functools import cache
from math import ceil, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.overlap.dedup import comparing
from evalstrata.overlap.dedup.comparing import PERMUTATIONS
from evalstrata.overlap.dedup.groups import Rows, merged
from evalstrata.text.tokens import in_threads

SEED = 1
SCHEME = "affine32"
# The chance that the bands miss a pair whose similarity is just at the threshold.
_MISS = 2e-4
_BLOCK = 4096


class Shingles(NamedTuple):
    """Row `i` has `values[starts[i]:ends[i]]`, perhaps with repeats."""

    values: NDArray[np.uint32]
    own: Mask
    """False for a shingle that lies in an instruction."""
    starts: Rows
    ends: Rows

    def take(self, rows: Rows) -> "Shingles":
        return self._replace(starts=self.starts[rows], ends=self.ends[rows])

    def blocks(self) -> Iterator["Shingles"]:
        for first in range(0, len(self.starts), _BLOCK):
            yield self.take(np.arange(first, min(first + _BLOCK, len(self.starts))))


def banding(threshold: float) -> tuple[int, int]:
    """The number and width of bands: the widest that hardly ever miss a pair at the threshold."""
    for width in range(16, 0, -1):
        bands = ceil(log(_MISS) / log(max(1 - threshold**width, _MISS)))
        if bands * width <= PERMUTATIONS:
            break
    return bands, width


@cache
def _permutations() -> NDArray[np.uint32]:
    from datasketch import MinHash

    return MinHash(PERMUTATIONS, SEED, scheme=SCHEME).permutations


def signatures(shingles: Shingles) -> NDArray[np.uint32]:
    """What datasketch's MinHash gives for each row's shingle hashes."""
    result = np.empty((len(shingles.starts), PERMUTATIONS), np.uint32)
    comparing.sign(shingles.values, shingles.starts, shingles.ends, *_permutations(), result)
    return result


def jaccard(shingles: Shingles, left: Rows, right: Rows) -> NDArray[np.float64]:
    similarities = np.empty(len(left))
    comparing.jaccards(shingles, left, right, _work_table(shingles), similarities)
    return similarities


def _work_table(shingles: Shingles) -> NDArray[np.int64]:
    return np.empty(64 + 16 * (shingles.ends - shingles.starts).max(initial=0), np.int64)


def similar_groups(shingles: Shingles, threshold: float, crowd: int) -> tuple[Rows, Mask]:
    """Label the groups that similar pairs connect, and flag the rows that stand in a crowd.

    A pair must reach the threshold both with and without its instructions. A row is in a crowd if
    a quarter of its buckets hold more than `crowd` rows. Such buckets are skipped, and such rows
    are not compared with each other, which keeps the work linear.
    """
    size = len(shingles.starts)
    bands, width = banding(threshold)
    entries = np.empty((bands, size), np.uint64)
    sketches = np.empty((size, PERMUTATIONS), np.uint8)
    _permutations()
    in_threads(
        lambda task: comparing.band(signatures(task[1]), width, task[0], entries, sketches),
        zip(range(0, size, _BLOCK), shingles.blocks(), strict=True),
    )
    banded = in_threads(_buckets, entries)
    in_crowds = np.zeros(size, np.int64)
    for members, starts, ends in banded:
        in_crowds[members[np.repeat(ends - starts > crowd, ends - starts)]] += 1
    crowded = 4 * in_crowds >= bands
    # Five standard deviations below what the sketches of a pair at the threshold would share.
    expected = PERMUTATIONS * threshold
    limits = (float(threshold), expected - 5 * sqrt(expected * (1 - threshold)) - 1)
    labels, table = np.arange(size), _work_table(shingles)
    for members, starts, ends in banded:
        small = ends - starts <= crowd
        buckets = (members, starts[small], ends[small])
        comparing.link(shingles, sketches, buckets, crowded, limits, table, labels)
    return merged(labels, labels[:0], labels[:0]), crowded


def _buckets(entries: NDArray[np.uint64]) -> tuple[Any, Rows, Rows]:
    """One band's rows that have company, bucket by bucket, and where each bucket starts and ends."""
    entries.sort()
    same = np.zeros(len(entries) + 1, bool)
    same[1:-1] = entries[1:] ^ entries[:-1] < 1 << 32
    places = np.flatnonzero(same[:-1] | same[1:])
    starts, lasts = np.flatnonzero(~same[places]), np.flatnonzero(~same[places + 1])
    return (entries[places] & 0xFFFFFFFF).astype(np.int64), starts, lasts + 1
