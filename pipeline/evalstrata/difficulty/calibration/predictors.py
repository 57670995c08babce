"""Which signals predict failure, and which cut points would suit the results better."""

from collections.abc import Mapping, Sequence
from math import atanh, sqrt, tanh
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.core.digests import hash_ranks
from evalstrata.stats.intervals import Floats

_Z_95, _Z_ONE_SIDED = 1.96, 1.645
_FOLDS = 5
_SMALLEST_LEVEL = 0.05
_MOST_CANDIDATES = 100


def predictive_signals(
    items: pd.DataFrame, signals: Mapping[str, str], config: CalibrateConfig
) -> list[dict[str, Any]]:
    """Spearman's correlation of each signal with failure, strongest first.

    Ranks are centred within task types, so that a signal gets no credit for marking a hard task.
    The interval is Fisher's, with the variance of Bonett and Wright, on the number of families.
    """
    found = []
    for name, signal in signals.items():
        known = items.loc[items[signal].notna(), [signal, "rate", "task_type", "family"]]
        ranks = known[[signal, "rate"]].round(9).rank()
        ranks -= ranks.groupby(known["task_type"]).transform("mean")
        spare = known["family"].nunique() - known["task_type"].nunique() - 2
        scale = sqrt((ranks**2).sum().prod())
        if len(known) < config.min_items or spare < 1 or scale < 1e-6:
            continue
        rho = -float(ranks.prod(axis=1).sum()) / scale
        centre, reach = atanh(rho * (1 - 1e-9)), _Z_95 * sqrt((1 + rho**2 / 2) / spare)
        low, high = tanh(centre - reach), tanh(centre + reach)
        found.append(
            {
                "signal": name,
                "n": len(known),
                "correlation": round(rho, 4),
                "low": round(low, 4),
                "high": round(high, 4),
                "predicts_failure": low > 0,
            }
        )
    return sorted(found, key=lambda entry: -entry["correlation"])


def propose_cuts(
    items: pd.DataFrame,
    scores: Floats,
    voters: Sequence[str],
    levels: Mapping[str, float | None],
    config: CalibrateConfig,
) -> dict[str, Any]:
    """Cut points that beat the current ones on held-out models and items, or why there are none.

    `items` has id, score and family, and `voters` names the family of each column of `scores`.
    """
    if len(set(voters)) < 2:
        return {"levels": None, "why": "one model family leaves none to hold out"}
    smallest = max(config.min_items / max(len(items), 1), _SMALLEST_LEVEL)
    score = items["score"].to_numpy()
    current = [limit for limit in levels.values() if limit is not None]
    best = best_cuts(score, scores.mean(axis=1), len(levels), smallest)
    if best is None:
        return {"levels": None, "why": "too few items or distinct scores"}
    if (np.searchsorted(best, score) == np.searchsorted(current, score)).all():
        return {"levels": None, "why": "the current cut points fit best"}

    family = items["family"].to_numpy()
    folds = hash_ranks("folds", items["id"].groupby(family).transform("first")) % _FOLDS
    errors = _held_out_errors(score, _halves(scores, voters), folds, current, smallest)
    gains = pd.Series(errors[0] - errors[1]).groupby(family).sum()
    explained = 1 - errors[:2].sum(axis=1) / max(errors[2].sum(), 1e-12)
    names = ("current", "proposed")
    checked = {"held_out_r2": dict(zip(names, explained.round(4).tolist(), strict=True))}
    if not gains.mean() > _Z_ONE_SIDED * gains.sem() or explained[1] <= 0:
        return {"levels": None, "why": "no clear gain on held-out models", **checked}
    limits = [int(cut) if cut.is_integer() else cut for cut in best]
    return {"levels": dict(zip(levels, [*limits, None], strict=True)), **checked}


def _halves(scores: Floats, voters: Sequence[str]) -> Floats:
    """Pass rates in two halves of the panel, matched in ability, with no family in both."""
    strength = pd.Series(scores.mean(axis=0)).groupby(np.array(voters)).mean().round(9)
    odd = np.isin(voters, strength.sort_values(kind="stable").index[1::2])
    return np.stack([scores[:, odd].mean(axis=1), scores[:, ~odd].mean(axis=1)])


def _held_out_errors(
    score: Floats, halves: Floats, folds: NDArray[np.uint64], current: list[float], smallest: float
) -> Floats:
    """Each item's squared error under the current cuts, fitted cuts and no levels at all.

    Other models on the same items would reward cuts that fit those items' quirks, so items are
    held out too. Each half is centred, since the two differ in ability.
    """
    halves = halves - halves.mean(axis=1, keepdims=True)
    errors = np.zeros((3, len(score)))
    for fold in np.unique(folds):
        held = folds == fold
        for train, test in (halves, halves[::-1]):
            fitted = best_cuts(score[~held], train[~held], len(current) + 1, smallest)
            for error, cuts in zip(errors, (current, fitted or current, []), strict=True):
                level = np.searchsorted(cuts, score)
                totals = np.bincount(level[~held], train[~held], len(cuts) + 1)
                sizes = np.bincount(level[~held], minlength=len(cuts) + 1)
                error[held] += (test[held] - (totals / np.maximum(sizes, 1))[level[held]]) ** 2
    return errors


def best_cuts(score: Floats, rates: Floats, levels: int, smallest: float) -> list[float] | None:
    """The highest scores of all levels but the last, for the least variance within levels.

    Fisher's exact grouping by dynamic programming. Each level holds at least the share `smallest`.
    None if no such cuts exist, or if the best ones do not make each level harder than the last.
    """
    limits = np.unique(score)
    if len(limits) < levels:
        return None
    if len(limits) > _MOST_CANDIDATES:
        limits = np.unique(np.quantile(score, np.linspace(0, 1, _MOST_CANDIDATES), method="lower"))
    place = np.searchsorted(limits, score)
    sizes, totals = (np.append(0, np.bincount(place, each).cumsum()) for each in (None, rates))
    size, total = sizes - sizes[:, None], totals - totals[:, None]
    fit = np.where(size >= smallest * len(score) - 1e-9, total**2 / np.maximum(size, 1), -np.inf)
    reached, steps = fit[0], []
    for _ in range(levels - 1):
        through = (reached[:, None] + fit).round(9)
        steps.append(through.argmax(axis=0))
        reached = through.max(axis=0)
    if np.isneginf(reached[-1]):
        return None
    ends = [len(limits)]
    for step in reversed(steps):
        ends.insert(0, int(step[ends[0]]))
    means = np.diff(totals[[0, *ends]]) / np.diff(sizes[[0, *ends]])
    return limits[np.array(ends[:-1]) - 1].tolist() if (np.diff(means) < 0).all() else None
