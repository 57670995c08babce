"""Finding similar sets of shingles: MinHash (Broder 1997) proposes, exact Jaccard decides."""

from collections.abc import Iterator
from functools import cache
from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.core.threads import in_threads
from evalstrata.overlap.dedup import comparing
from evalstrata.overlap.dedup.comparing import PERMUTATIONS
from evalstrata.overlap.dedup.groups import Rows, merged

SEED = 1
SCHEME = "affine32"
# The chance that the bands miss a pair whose similarity is just at the threshold.
_MISS = 2e-4
_BLOCK = 1024


class Shingles(NamedTuple):
    """Row `i` has `values[starts[i]:ends[i]]`, perhaps with repeats."""

    values: NDArray[np.uint32]
    own: Mask
    """False for a shingle that lies in an instruction."""
    starts: Rows
    ends: Rows

    def take(self, rows: Rows | slice) -> "Shingles":
        return self._replace(starts=self.starts[rows], ends=self.ends[rows])

    def blocks(self) -> Iterator["Shingles"]:
        for first in range(0, len(self.starts), _BLOCK):
            yield self.take(slice(first, first + _BLOCK))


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
    keys = np.empty((bands, size), np.uint32)
    # A byte of each value is enough to turn most candidates away.
    sketches = np.empty((size, PERMUTATIONS), np.uint8)

    def sketch(first: int) -> None:
        block = signatures(shingles.take(slice(first, first + _BLOCK)))
        sketches[first : first + _BLOCK] = block
        comparing.band(block, width, first, keys)

    in_threads(sketch, range(0, size, _BLOCK))
    banded = in_threads(_buckets, keys)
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


def _buckets(keys: NDArray[np.uint32]) -> tuple[NDArray[np.int32], Rows, Rows]:
    """A band's rows that have company, bucket by bucket, and each bucket's start and end."""
    # Sorting keys with their rows packed below them is several times quicker than argsort.
    entries = np.left_shift(keys, 32, dtype=np.uint64)
    entries |= np.arange(len(keys), dtype=np.uint32)
    entries.sort()
    same = np.zeros(len(entries) + 1, bool)
    same[1:-1] = entries[1:] ^ entries[:-1] < 1 << 32
    places = np.flatnonzero(same[:-1] | same[1:])
    starts, lasts = np.flatnonzero(~same[places]), np.flatnonzero(~same[places + 1])
    return entries[places].astype(np.int32), starts, lasts + 1
