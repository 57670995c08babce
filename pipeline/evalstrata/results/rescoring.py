"""What errata did to a panel's scores and ranking."""

import numpy as np

from evalstrata.results.scores import Record
from evalstrata.results.tally import RERUN, Panel, best_first


def rank_changes(before: Panel, after: Panel) -> list[Record]:
    """Each model's score and place by score, before and after. Equal scores share a place."""
    old, new = _places(before), _places(after)
    return [
        {
            "model": model,
            "before": before[model].mean,
            "after": after[model].mean,
            "rank_before": old.get(model),
            "rank_after": new.get(model),
            "items_changed": int((np.abs(after[model].score - before[model].score) > 0).sum()),
            RERUN: after[model].gaps(np.arange(len(after[model].score)))[RERUN],
        }
        for model in best_first(after)
    ]


def _places(panel: Panel) -> dict[str, int]:
    means = {model: round(mean, 12) for model in panel if (mean := panel[model].mean) is not None}
    return {
        model: 1 + sum(other > mean for other in means.values()) for model, mean in means.items()
    }
