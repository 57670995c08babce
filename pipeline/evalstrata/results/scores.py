"""Each model's score on each slice, and what a slice of that size can decide."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalstrata.results.itemset import ItemSet
from evalstrata.results.slices import Slice, distinct
from evalstrata.results.tally import WITHDRAWN, Panel, Tally, best_first
from evalstrata.stats.intervals import Floats, cluster_totals, mean_interval
from evalstrata.stats.power import DISCORDANCE, detectable_difference, items_needed

Record = dict[str, Any]

WANTED_DIFFERENCE = 0.05


def score_slices(
    itemset: ItemSet, panel: Panel, slices: Sequence[Slice], wanted: float = WANTED_DIFFERENCE
) -> list[Record]:
    """One record per model and slice, best model first. A slice with no scored item has None."""
    sizes = size_slices(itemset, panel, slices, wanted)
    return [
        {"model": model, "slice": part.field, "value": part.value}
        | _score(itemset, panel[model], part)
        | size
        for model in best_first(panel)
        for part, size in zip(slices, sizes, strict=True)
    ]


def size_slices(
    itemset: ItemSet, panel: Panel, slices: Sequence[Slice], wanted: float
) -> list[Record]:
    """Per slice, the smallest difference that comparing two of these models would detect.

    It allows for testing all the slices together, and takes each family to move as one.
    """
    tests = len(set(distinct(slices)))
    disagreement = _disagreement(panel)
    records = []
    for part in slices:
        known = disagreement[part.rows]
        known = known[~np.isnan(known)]
        # Four items' worth of the usual rate keeps a small slice from promising too much.
        rate = float(known.sum() + 4 * DISCORDANCE) / (len(known) + 4)
        _, sizes = cluster_totals(np.ones(len(part.rows)), itemset.families_of(part.rows))
        inflation = float(sizes @ sizes) / len(part.rows)
        needed = int(np.ceil(items_needed(wanted, rate, tests) * inflation))
        detectable = detectable_difference(len(part.rows) / inflation, rate, tests)
        records.append({"detectable": rounded(detectable), "items_needed": needed})
    return records


def rounded(value: float | None) -> float | None:
    # Adding 0 turns -0.0 into 0.0.
    return None if value is None else round(value, 6) + 0.0


def _score(itemset: ItemSet, tally: Tally, part: Slice) -> Record:
    rows, gaps = tally.scored(part.rows), tally.gaps(part.rows)
    record: Record = {"n": len(rows), **dict.fromkeys(("score", "low", "high"))}
    if len(rows):
        found = mean_interval(tally.score[rows], itemset.families_of(rows))
        record |= {"score": found.value, "low": rounded(found.low), "high": rounded(found.high)}
    return record | {
        "items": len(part.rows) - gaps[WITHDRAWN],
        "replies": int(tally.replies[rows].sum()),
        "unparsed": int(tally.unparsed[rows].sum()),
        **gaps,
    }


def _disagreement(panel: Panel) -> Floats:
    """Per item, the chance that two of the models differ on it; NaN with fewer than two."""
    models = total = squares = np.zeros(len(next(iter(panel.values())).score))
    for tally in panel.values():
        score = np.nan_to_num(tally.score)
        models, total, squares = models + (tally.replies > 0), total + score, squares + score**2
    pairs = np.where(models > 1, models * (models - 1), np.nan)
    return 2 * (models * squares - total**2) / pairs
