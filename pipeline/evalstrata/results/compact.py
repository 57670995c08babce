"""Compact sets: a small weighted draw that estimates a large set's score.

One item is drawn from each of `size` strata, and weighs its stratum's share of the set. With pilot
evidence, strata hold items of like pass rate, and are narrow where models disagree and wide where
they do not (Neyman 1934). Of many such draws, the one that best reproduces the pilot models' own
scores is kept (rerandomisation: Morgan and Rubin 2012).
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evalstrata.core.digests import hash_ranks
from evalstrata.results.slices import Rows, strata
from evalstrata.stats.intervals import Floats, Interval, proportion_bounds

_DRAWS = 200
# Within this many strata of like pass rate, items are ordered by how well they separate models.
_BAND = 5


class Compact(NamedTuple):
    """The rows drawn, in the order of their strata, and weights that sum to 1."""

    rows: Rows
    weights: Floats


def draw_compact(items: pa.Table, evidence: Floats, size: int, seed: int) -> Compact:
    """Draw from items with `id`, `level` and `task_type`.

    `evidence` has a row per item and a column per pilot model, if any, with NaN for no result.
    """
    size = min(size, len(items))
    order = np.argsort(hash_ranks(seed, items["id"].to_pylist()), kind="stable")
    evidence = evidence[order][:, ~np.isnan(evidence).all(axis=0)]
    groups = strata(items.select(["level", "task_type"]).take(order))
    filled, spread = _expectations(evidence, groups)
    chances = _chances(spread, size)
    arranged = _arrange(filled, groups, chances)
    zones = (np.cumsum(chances[arranged]) - chances[arranged] / 2).astype(np.int64)
    counts = np.bincount(zones, minlength=size)
    tosses = hash_ranks(seed, map(str, range(_DRAWS * size))).reshape(_DRAWS, size)
    places = np.cumsum(counts) - counts + (tosses % counts.astype(np.uint64)).astype(np.int64)
    weights, truth = counts / len(items), filled.mean(axis=0)
    misses = [np.square(weights @ filled[draw] - truth).sum() for draw in arranged[places]]
    return Compact(order[arranged[places[np.argmin(np.round(misses, 12))]]], weights)


def estimate(scores: Floats, weights: Floats, pool_size: int) -> Interval:
    """The whole set's score from the scores of a draw, in its order; NaN marks an unscored item.

    The variance comes from differences between neighbouring strata (Wolter 2007, chapter 8), and
    the bounds are Korn and Graubard's. They widen to cover any outcome of the unscored items.
    """
    known = ~np.isnan(scores)
    gap = float(weights[~known].sum())
    scores, weights = scores[known], weights[known] / weights[known].sum()
    mean = min(float(weights @ scores), 1.0)
    # A stratum of one item is known exactly.
    squares = np.square(weights) * (1 - 1 / np.rint(weights * (1 - gap) * pool_size))
    low, high, effective_n = mean, mean, float(pool_size)
    if squares.any():
        variance = (squares[1:] + squares[:-1]) @ np.square(np.diff(scores)) / 4
        # One surprise in a heavy stratum is allowed for, as a draw often holds none.
        surprise = float(squares @ squares / squares.sum())
        share = float(np.clip(mean, np.sqrt(surprise), 1 - min(np.sqrt(surprise), 0.5)))
        effective_n = share * (1 - share) / float(variance + surprise)
        low, high = proportion_bounds(mean, effective_n)
    return Interval(mean, low * (1 - gap), high * (1 - gap) + gap, effective_n)


def _expectations(evidence: Floats, groups: Rows) -> tuple[Floats, Floats]:
    """The evidence with its gaps filled, and each item's standard deviation across models."""
    if not evidence.size:
        return evidence, np.ones(len(groups))
    known = ~np.isnan(evidence)
    trials, passes = known.sum(axis=1), np.nansum(evidence, axis=1)
    # An item with no evidence is taken to be like those of its level and task type.
    usual = np.bincount(groups, passes) + passes.sum() / trials.sum()
    usual = (usual / (np.bincount(groups, trials) + 1))[groups]
    rate = np.divide(passes, trials, out=usual.copy(), where=trials > 0)
    # Jeffreys' prior: a new model may fail what every pilot model passed.
    doubt = np.where(trials > 0, (passes + 0.5) / (trials + 1), usual.clip(0.05, 0.95))
    return np.where(known, evidence, rate[:, None]), np.sqrt(doubt * (1 - doubt))


def _chances(spread: Floats, size: int) -> Floats:
    """Chances of being drawn, in proportion to `spread` but at most 1, that sum to `size`."""
    chances = spread * size / spread.sum()
    while chances.max() > 1 + 1e-9:
        sure = chances >= 1
        chances = np.where(sure, 1, spread * (size - sure.sum()) / spread[~sure].sum())
    return np.where(size == len(spread), 1, chances)


def _arrange(filled: Floats, groups: Rows, chances: Floats) -> Rows:
    """An order in which neighbours are alike."""
    if not filled.size:
        return np.argsort(groups, kind="stable")
    rate, ability = filled.mean(axis=1), filled.mean(axis=0) - filled.mean()
    by_rate = np.lexsort((groups, rate.round(9)))
    bands = np.empty(len(rate), np.int64)
    bands[by_rate] = np.cumsum(chances[by_rate]).round(9) // _BAND
    # Alternating the direction keeps neighbours alike across the edge of a band.
    separation = (filled @ ability).round(9) * np.where(bands % 2, -1, 1)
    return by_rate[np.lexsort((separation[by_rate], bands[by_rate]))]
