"""What one panel's results say about each of its items."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.stats.intervals import Floats
from evalstrata.stats.irt import fit_two_parameter

_IRT_MIN_ITEMS = 20
# Below this typical slope, a model's place in the panel hardly predicts what it passes.
_IRT_MIN_SLOPE = 0.5
_OVERLAP_BLOCK, _OVERLAP_REACH = 512, 2048


def discrimination(scores: Floats, filled: Floats) -> Floats:
    """Each item's correlation, over models, with their total on the other items.

    NaN where all models score alike on the item, or on the rest.
    """
    seen = ~np.isnan(scores)

    def centred(values: Floats) -> Floats:
        return (values - (values * seen).sum(axis=1)[:, None] / seen.sum(axis=1)[:, None]) * seen

    own, rest = centred(filled), centred(filled.sum(axis=0) - filled)
    scale = np.sqrt((own**2).sum(axis=1) * (rest**2).sum(axis=1))
    together = (own * rest).sum(axis=1)
    return np.divide(together, scale, out=np.full(len(own), np.nan), where=scale > 1e-6)


def weak_pass_rate(filled: Floats) -> Floats:
    """Each item's pass rate among the panel's weakest third."""
    order = np.argsort(filled.mean(axis=0).round(9), kind="stable")
    return filled[:, order[: max(len(order) // 3, 1)]].mean(axis=1)


def irt_estimates(
    scores: Floats, models: list[str], config: CalibrateConfig
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """Columns of item parameters, and the panel's abilities or why there are none."""
    if len(models) < config.irt_min_models:
        return {}, {"fitted": False, "why": f"fewer than {config.irt_min_models} models"}
    if len(scores) < _IRT_MIN_ITEMS:
        return {}, {"fitted": False, "why": f"fewer than {_IRT_MIN_ITEMS} items"}
    fit = fit_two_parameter(scores, hopeless_slope=_IRT_MIN_SLOPE / 3)
    if np.median(fit.discrimination) < _IRT_MIN_SLOPE:
        return {}, {"fitted": False, "why": "the models are too alike in ability"}
    columns = {
        "irt_difficulty": fit.difficulty,
        "irt_difficulty_error": fit.difficulty_error,
        "irt_discrimination": fit.discrimination,
    }
    abilities = dict(zip(models, fit.ability.round(3).tolist(), strict=True))
    return columns, {"fitted": True, "abilities": abilities}


def error_overlap(scores: Floats, ids: pd.Series) -> dict[str, Any]:
    """For each item that two models failed, the item whose failing models are most alike.

    The measure is Jaccard's index. It is high only between sets of like size, so an item is
    compared with the 2,048 or more on either side of it by number of failures.
    """
    failed = (scores < 0.5).astype(np.float32)
    sizes = failed.sum(axis=1)
    order = np.argsort(sizes, kind="stable")
    order = order[sizes[order] >= 2]
    overlap = np.full(len(scores), np.nan)
    partner: NDArray[np.int64] = np.full(len(scores), -1)
    for start in range(0, len(order) if len(order) > 1 else 0, _OVERLAP_BLOCK):
        first = max(start - _OVERLAP_REACH, 0)
        rows = order[start : start + _OVERLAP_BLOCK]
        near = order[first : start + _OVERLAP_BLOCK + _OVERLAP_REACH]
        shared = failed[rows] @ failed[near].T
        shared /= sizes[rows, None] + sizes[near] - shared
        own = np.arange(len(rows))
        shared[own, own + start - first] = -1
        best = shared.argmax(axis=1)
        overlap[rows] = shared[own, best]
        partner[rows] = np.where(overlap[rows] > 0, near[best], -1)
    return {"error_overlap": overlap, "overlap_id": ids.array.take(partner, allow_fill=True)}
