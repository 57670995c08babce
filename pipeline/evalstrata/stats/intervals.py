"""Intervals for a mean score and for a paired difference, where items may come in families."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENCE = 0.95
# The belief that families move as one counts for this many observed families.
_PRIOR_FAMILIES = 4

Floats = NDArray[np.float64]


class Interval(NamedTuple):
    """An estimate, its bounds, and the number of independent items that it is worth."""

    value: float
    low: float
    high: float
    effective_n: float


def mean_interval(scores: ArrayLike, clusters: ArrayLike | None = None) -> Interval:
    """The mean of one score in [0, 1] per item, with its 95% interval. Needs at least one item.

    Average an item's repeats first. Items with one label in `clusters` may be correlated;
    small non-negative integers are the quickest labels.

    Clopper-Pearson at the effective sample size (Korn and Graubard 1998), so it is exact for
    independent items. We depart by taking families to move as one until the scores show otherwise:
    with few families, or near 0 and 1, the plain estimate of the design effect is often too small.
    """
    values = np.asarray(scores, np.float64)
    mean, n = float(values.mean()), len(values)
    totals, sizes = cluster_totals(values, clusters)
    effective_n = n / _design_effect(totals, sizes)
    return Interval(mean, *proportion_bounds(mean, effective_n), effective_n)


def proportion_bounds(share: float, n: float) -> tuple[float, float]:
    """The 95% Clopper-Pearson bounds for a share of `n` trials; neither need be whole."""
    from scipy.special import betaincinv

    hits, misses, tail = share * n, (1 - share) * n, (1 - CONFIDENCE) / 2
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1.0
    return float(low), float(high)


def difference_interval(
    differences: ArrayLike, clusters: ArrayLike | None = None, confidence: float = CONFIDENCE
) -> Interval:
    """The mean of per-item differences in [-1, 1], with its interval. Needs at least one item.

    Bonett and Price (2012) add one win and one loss to a Wald interval, so that it does not
    collapse when two models agree throughout. We add a typical family of each, and use Student's t.
    """
    from scipy.special import stdtrit

    values = np.asarray(differences, np.float64)
    mean, n = float(values.mean()), len(values)
    totals, sizes = cluster_totals(values, clusters)
    typical = float(sizes @ sizes) / n
    totals, sizes = np.append(totals, [typical, -typical]), np.append(sizes, [typical, typical])
    centre = totals.sum() / sizes.sum()
    quantile = stdtrit(max(n / typical - 1, 1), (1 + confidence) / 2)
    reach = quantile * np.sqrt(_jackknife_spread(totals, sizes)) / sizes.sum()
    low, high = np.clip([min(centre - reach, mean), max(centre + reach, mean)], -1, 1)
    return Interval(mean, float(low), float(high), n / typical)


def cluster_totals(values: Floats, clusters: ArrayLike | None) -> tuple[Floats, Floats]:
    """Each cluster's sum and size. With no clusters, each item is its own."""
    if clusters is None:
        return values, np.ones(len(values))
    codes = np.asarray(clusters)
    if codes.dtype.kind != "i" or codes.min() < 0 or codes.max() > 20 * len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes).astype(np.float64)
    return np.bincount(codes, values)[sizes > 0].astype(np.float64), sizes[sizes > 0]


def _design_effect(totals: Floats, sizes: Floats) -> float:
    """How far families inflate the variance: the estimate, drawn towards the most it can be."""
    n = sizes.sum()
    worst, variance = float(sizes @ sizes / n), totals.sum() / n * (1 - totals.sum() / n)
    if worst == 1 or variance <= 0 or len(sizes) == 1:
        return worst
    estimate = np.clip(_jackknife_spread(totals, sizes) / (n * variance), 1, worst)
    # Only families of two or more bear on it, and only as far as scores vary.
    pairs = sizes * (sizes - 1)
    evidence = pairs.sum() ** 2 / (pairs @ pairs) * 4 * variance
    return float((evidence * estimate + _PRIOR_FAMILIES * worst) / (evidence + _PRIOR_FAMILIES))


def _jackknife_spread(totals: Floats, sizes: Floats) -> float:
    """The variance of the grand total, from leaving out each cluster in turn."""
    n, count = sizes.sum(), len(sizes)
    residuals = (totals - sizes * totals.sum() / n) / (1 - sizes / n)
    return float(residuals @ residuals) * (count - 1) / count
