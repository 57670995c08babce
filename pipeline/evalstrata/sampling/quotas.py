"""Shares as numbers of items. Fractions are exact, so no rounding depends on the machine."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor

import numpy as np

from evalstrata.core.config.sample import Shares
from evalstrata.sampling.strata import Ints, Strata


@dataclass(frozen=True)
class Quota:
    """How many items the given cells should hold between them."""

    level: str
    field: str
    value: str
    target: Fraction
    cells: Ints

    @property
    def low(self) -> int:
        return floor(self.target)

    @property
    def high(self) -> int:
        return ceil(self.target)


def share_of_each(values: list[str], shares: Shares, here: Ints, anywhere: Ints) -> list[Fraction]:
    """`equal` counts every value in the pool, so that a level lacking one falls short."""
    if isinstance(shares, dict):
        weights = [Fraction(str(shares.get(value, 0))) for value in values]
    else:
        sizes = anywhere > 0 if shares == "equal" else here
        weights = [Fraction(int(size)) for size in sizes]
    total = sum(weights) or 1
    return [weight / total for weight in weights]


def level_sizes(levels: Strata, size: int, drawable: Ints, eligible: Ints) -> list[int]:
    """Hamilton's largest remainders. A tie goes to the easier level, if it has the items."""
    assert levels.shares is not None
    targets = [size * s for s in share_of_each(levels.values, levels.shares, drawable, eligible)]
    sizes = [floor(target) for target in targets]
    by_claim = sorted(
        (level for level, target in enumerate(targets) if target > sizes[level]),
        key=lambda level: (eligible[level] <= sizes[level], sizes[level] - targets[level]),
    )
    for level in by_claim[: size - sum(sizes)]:
        sizes[level] += 1
    return sizes


def totals(codes: Ints, sizes: Ints, length: int) -> Ints:
    return np.bincount(codes, sizes, length).astype(np.int64)
