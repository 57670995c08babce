"""Exact tests of two models on the same items, and their correction for multiplicity."""

from math import erfc, sqrt

import numpy as np
from numpy.typing import ArrayLike

from evalstrata.stats.intervals import Floats, cluster_totals

# Every mean of up to 16 repeats is a whole number of these parts.
_PARTS = 720_720
_MOST_EXACT_STEPS = 20_000


def sign_flip_p(differences: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """The two-sided p-value that two models are interchangeable, from per-item differences.

    Fisher's randomisation test, in which each family's total difference takes either sign. With
    single items scored 0 or 1 it is McNemar's exact test. Where the totals differ in size and sum
    to more than 20,000 steps, they are rounded to that many or, from 1,000 families, taken as
    normal. Rounding treats both signs alike, so the test keeps its level.
    """
    from scipy.special import bdtr

    totals, _ = cluster_totals(np.asarray(differences, np.float64), clusters)
    steps = np.rint(totals * _PARTS).astype(np.int64)
    steps = steps[steps != 0]
    if not steps.size:
        return 1.0
    steps //= np.gcd.reduce(steps)
    length = int(np.abs(steps).sum())
    if length == len(steps):
        return min(1.0, 2 * float(bdtr((length - abs(steps.sum())) // 2, length, 0.5)))
    if length > _MOST_EXACT_STEPS:
        if len(steps) >= 1000:
            return erfc(abs(totals.sum()) / sqrt(2 * totals @ totals))
        steps = np.rint(steps * (_MOST_EXACT_STEPS / length)).astype(np.int64)
    lesser = min(steps[steps > 0].sum(), -steps[steps < 0].sum())
    return min(1.0, 2 * _chance_of_at_most(int(lesser), np.abs(steps[steps != 0]).tolist()))


def _chance_of_at_most(limit: int, sizes: list[int]) -> float:
    """The chance that the sizes kept by fair coin tosses sum to `limit` or less."""
    chances = np.zeros(limit + 1)
    chances[0] = 1
    for size in sizes:
        chances[size:] += chances[:-size]
        chances /= 2
    return float(chances.sum())


def holm(p_values: ArrayLike) -> Floats:
    """Holm's (1979) adjusted p-values, which bound the chance of any false finding."""
    p = np.asarray(p_values, np.float64)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
