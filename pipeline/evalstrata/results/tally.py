"""From judged replies to one score per item and model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.core.names import CORRECT, ERROR, UNPARSED, WRONG
from evalstrata.results.slices import Rows
from evalstrata.stats.intervals import Floats

MISSING, RERUN, WITHDRAWN = "missing", "rerun", "withdrawn"
# Why an item has no score. Where its repeats differ, the later reason is given.
GAPS = (MISSING, ERROR, RERUN, WITHDRAWN)


@dataclass(frozen=True)
class Tally:
    """One model on every item. `score` is the share of its scored repeats that are correct."""

    score: Floats
    """NaN where the item has no scored reply."""
    gap: NDArray[np.int8]
    """The place in GAPS of the reason for that."""
    unparsed: NDArray[np.int32]
    replies: NDArray[np.int32]

    def scored(self, rows: Rows) -> Rows:
        return rows[self.replies[rows] > 0]

    def gaps(self, rows: Rows) -> dict[str, int]:
        counts = np.bincount(self.gap[rows[self.replies[rows] == 0]], minlength=len(GAPS))
        return dict(zip(GAPS, counts.tolist(), strict=True))

    @property
    def mean(self) -> float | None:
        return float(np.nanmean(self.score)) if self.replies.any() else None


Panel = Mapping[str, Tally]


def tally_models(
    responses: pd.DataFrame, models: Sequence[str], size: int, withdrawn: Mask | None = None
) -> Panel:
    """Tally these models from the columns `model`, `outcome` and `item` (a row of `size` items)."""
    rows = responses["item"].to_numpy(np.int64)
    names = (CORRECT, WRONG, UNPARSED, ERROR, RERUN)
    outcomes = {name: (responses["outcome"] == name).to_numpy(bool) for name in names}
    groups, panel = responses.groupby("model", observed=True).indices, {}
    for model in models:
        own = groups.get(model, rows[:0])
        by_outcome = {name: rows[own[hit[own]]] for name, hit in outcomes.items()}
        panel[model] = _tally(by_outcome, size, withdrawn)
    return panel


def best_first(panel: Panel) -> list[str]:
    means = {model: tally.mean for model, tally in panel.items()}
    return sorted(panel, key=lambda model: (means[model] is None, -(means[model] or 0), model))


def _tally(rows: dict[str, Rows], size: int, withdrawn: Mask | None) -> Tally:
    correct, wrong, unparsed = (
        np.bincount(rows[name], minlength=size).astype(np.int32)
        for name in (CORRECT, WRONG, UNPARSED)
    )
    replies = correct + wrong + unparsed
    gap = np.zeros(size, np.int8)
    for name in (ERROR, RERUN):
        gap[rows[name]] = GAPS.index(name)
    if withdrawn is not None:
        gap[withdrawn], replies[withdrawn], unparsed[withdrawn] = GAPS.index(WITHDRAWN), 0, 0
    score = np.divide(correct, replies, out=np.full(size, np.nan), where=replies > 0)
    return Tally(score, gap, unparsed, replies)
