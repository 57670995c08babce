"""Size for a decision: what a number of items can detect, and how many a difference needs.

Both are for two models on the same items, a two-sided 5% test and 80% power. They use the normal
approximation to McNemar's test (Connor 1987) with a continuity correction, since `compare` runs the
exact test. Pass an effective number of items where there are families.
"""

from math import ceil, sqrt
from statistics import NormalDist

ALPHA = 0.05
POWER = 0.8
# The share of items that only one of two models gets right, where no results say otherwise.
DISCORDANCE = 0.25

_quantile = NormalDist().inv_cdf


def items_needed(difference: float, discordance: float = DISCORDANCE, tests: int = 1) -> int:
    """Items needed to detect a difference in (0, 1], in one of `tests` slices tested together."""
    return ceil(_size(difference, discordance, tests))


def detectable_difference(
    n: float, discordance: float = DISCORDANCE, tests: int = 1
) -> float | None:
    """The smallest difference that `n` items detect, or None if they are too few for any."""
    if _size(1, discordance, tests) > n:
        return None
    too_small, enough = 0.0, 1.0
    for _ in range(24):
        middle = (too_small + enough) / 2
        if _size(middle, discordance, tests) > n:
            too_small = middle
        else:
            enough = middle
    return enough


def _size(difference: float, discordance: float, tests: int) -> float:
    # Two models cannot differ by more than the share of items on which they disagree.
    discordance = max(discordance, difference)
    reach = _quantile(1 - ALPHA / tests / 2) * sqrt(discordance)
    reach += _quantile(POWER) * sqrt(discordance - difference**2)
    # The root in sqrt(n) of: n * difference - 1 = reach * sqrt(n).
    return ((reach + sqrt(reach**2 + 4 * difference)) / (2 * difference)) ** 2
