"""How far apart two labels are, and sums of that over groups of ratings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


class Cells(NamedTuple):
    """The distinct (group, label) pairs in sorted order, and the cell of each rating."""

    group: Ints
    label: Ints
    size: Ints
    of_rating: Ints


def sum_by(group: Ints, values: ArrayLike) -> Floats:
    return np.bincount(group, values).astype(np.float64, copy=False)


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each code's place among them."""
    if len(codes) and codes.max() < 8 * len(codes):
        used = np.bincount(codes) > 0
        return np.flatnonzero(used), (np.cumsum(used) - 1)[codes]
    return np.unique(codes, return_inverse=True)


def cells_of(group: Ints, label: Ints) -> Cells:
    width = int(label.max(initial=0)) + 1
    keys, of_rating = renumber(group * width + label)
    return Cells(keys // width, keys % width, np.bincount(of_rating), of_rating)


def pairs_within(group: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every pair of positions that share a group, in batches. `group` must be sorted."""
    left = np.arange(len(group))
    for step in range(1, len(group)):
        left = left[left + step < len(group)]
        left = left[group[left] == group[left + step]]
        if not len(left):
            return
        yield left, left + step


@dataclass(frozen=True)
class Distance:
    """A difference function over labels that lie at `positions`."""

    kind: Literal["none", "linear", "quadratic", "ratio"]
    positions: Floats

    def sums(self, group: Ints, label: Ints) -> Floats:
        """For each rating, the sum of its distances to the ratings of its group."""
        cells = cells_of(group, label)
        place = self.positions[cells.label]

        def over_group(values: Floats | float) -> Floats:
            return sum_by(cells.group, cells.size * values)[cells.group]

        size = over_group(1.0)
        if self.kind == "none":
            sums = size - cells.size
        elif self.kind == "quadratic":
            squares = (place - over_group(place) / size) ** 2
            sums = size * squares + over_group(squares)
        else:
            sums = np.zeros(len(place))
            for left, right in pairs_within(cells.group):
                apart = np.abs(place[left] - place[right])
                if self.kind == "ratio":
                    apart = (apart / (place[left] + place[right])) ** 2
                sums[left] += apart * cells.size[right]
                sums[right] += apart * cells.size[left]
        return sums[cells.of_rating]
