"""Why a total changed between two versions: a split into parts that sum to the change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask
from evalstrata.core.errors import InputError
from evalstrata.results.comparison import UNTESTED, verdict
from evalstrata.results.itemset import ItemSet, differs
from evalstrata.results.scores import Record, rounded
from evalstrata.results.slices import Rows, strata
from evalstrata.stats.intervals import Floats, difference_interval
from evalstrata.stats.paired import holm, sign_flip_p
from evalstrata.stats.power import ALPHA

PARTS = {
    "replies": "The model's change on shared items",
    "mix": "The mix of levels and task types",
    "items": "Items added and removed within strata",
    "keys": "Corrected keys",
    "rules": "Scoring rules",
    "coverage": "Shared items with a result on one side only",
}


@dataclass(frozen=True)
class Matching:
    """The rows, in each version, of the items that both ask alike; and each item's stratum."""

    old: Rows
    new: Rows
    old_strata: Rows
    new_strata: Rows


class Steps(NamedTuple):
    """One model's item scores, changing one thing at a time. NaN is unknown.

    The first three are of the old replies, on the old version's rows; the last is on the new one's.
    """

    old: Floats
    with_new_keys: Floats
    with_new_rules: Floats
    new: Floats


def same_ids(old: pa.Table, new: pa.Table) -> tuple[Rows, Rows, Mask]:
    """The rows of each id that both versions have, and whether its question was edited."""
    found = np.array(pc.index_in(old["id"], value_set=new["id"]).fill_null(-1), np.int64)
    old_rows, new_rows = np.flatnonzero(found >= 0), found[found >= 0]
    name = "question_hash"
    edited = differs(old.select([name]).take(old_rows), new.select([name]).take(new_rows), name)
    return old_rows, new_rows, edited


def match_items(old: pa.Table, new: pa.Table) -> Matching:
    """An edited question counts as one item removed and another added."""
    old_rows, new_rows, edited = same_ids(old, new)
    labels = pa.concat_tables(table.select(["level", "task_type"]) for table in (old, new))
    old_strata, new_strata = np.split(strata(labels), [len(old)])
    # Relabelling changes no total, so a shared item takes its new stratum on both sides.
    old_strata[old_rows[~edited]] = new_strata[new_rows[~edited]]
    return Matching(old_rows[~edited], new_rows[~edited], old_strata, new_strata)


def split_change(matching: Matching, steps: Steps) -> dict[str, float] | None:
    """The PARTS of the new mean minus the old; None if either side is left with no item.

    Keys, rules and replies change in that order on the old items. What remains is the change of
    items, split into mix and within-stratum parts by Kitagawa's (1955) symmetric rule.
    """
    old, new = steps.old.copy(), steps.new.copy()
    paired = ~np.isnan(old[matching.old] + new[matching.new])
    old[matching.old[~paired]] = new[matching.new[~paired]] = np.nan
    if np.isnan(old).all() or np.isnan(new).all():
        return None
    rows, now = matching.old[paired], new[matching.new[paired]]
    # A bare verdict cannot be judged again, so its whole change goes to the step that voided it.
    keyed = np.where(np.isnan(steps.with_new_keys[rows]), now, steps.with_new_keys[rows])
    ruled = np.where(np.isnan(steps.with_new_rules[rows]), now, steps.with_new_rules[rows])
    size, updated = np.count_nonzero(~np.isnan(old)), old.copy()
    updated[rows] = now
    mix, within = _kitagawa(updated, new, matching)
    parts = {
        "replies": (now - ruled).sum() / size,
        "mix": mix,
        "items": within,
        "keys": (keyed - old[rows]).sum() / size,
        "rules": (ruled - keyed).sum() / size,
        "coverage": np.nanmean(old)
        - np.nanmean(steps.old)
        + np.nanmean(steps.new)
        - np.nanmean(new),
    }
    return {name: round(float(part), 12) + 0.0 for name, part in parts.items()}


def explain_changes(matching: Matching, models: Mapping[str, Steps], new: ItemSet) -> list[Record]:
    """Per model: both totals, the parts, and a paired test of the model's own change.

    The test is on shared items under the new keys and rules, and holds for all the models at once.
    """
    records = []
    for model, steps in models.items():
        parts = split_change(matching, steps)
        if parts is None:
            raise InputError(
                f"{model} has no results that both versions can use. Leave it out with --model."
            )
        before, after = float(np.nanmean(steps.old)), float(np.nanmean(steps.new))
        totals = {"before": before, "after": after, "change": after - before}
        own = _own_change(matching, steps, new, 1 - ALPHA / len(models))
        records.append({"model": model, **totals, **parts, **own})
    tested = [record for record in records if record["shared"]]
    for record, p in zip(tested, holm([record["p"] for record in tested]).tolist(), strict=True):
        record |= {"p_adjusted": p, "verdict": verdict(record["shared_difference"], p)}
    return records


def _own_change(matching: Matching, steps: Steps, new: ItemSet, confidence: float) -> Record:
    differences = steps.new[matching.new] - steps.with_new_rules[matching.old]
    known = ~np.isnan(differences + steps.old[matching.old])
    figures = ("shared_difference", "shared_low", "shared_high", "p", "p_adjusted")
    record: Record = {"shared": int(known.sum()), **dict.fromkeys(figures), "verdict": UNTESTED}
    if known.any():
        differences, families = differences[known], new.families_of(matching.new[known])
        found = difference_interval(differences, families, confidence)
        record |= dict(zip(figures, map(rounded, found[:3]), strict=False))
        record["p"] = sign_flip_p(differences, families)
    return record


def _kitagawa(old: Floats, new: Floats, matching: Matching) -> tuple[float, float]:
    count = max(matching.old_strata.max(), matching.new_strata.max()) + 1
    old_share, old_mean = _profile(old, matching.old_strata, count)
    new_share, new_mean = _profile(new, matching.new_strata, count)
    # A stratum on one side only is wholly a change of mix.
    old_mean = np.where(old_share > 0, old_mean, new_mean)
    new_mean = np.where(new_share > 0, new_mean, old_mean)
    mix = (new_share - old_share) @ (new_mean + old_mean) / 2
    return float(mix), float((new_mean - old_mean) @ (new_share + old_share) / 2)


def _profile(scores: Floats, groups: Rows, count: int) -> tuple[Floats, Floats]:
    known = ~np.isnan(scores)
    sizes = np.bincount(groups[known], minlength=count)
    totals = np.bincount(groups[known], scores[known], minlength=count)
    return sizes / sizes.sum(), totals / np.maximum(sizes, 1)
