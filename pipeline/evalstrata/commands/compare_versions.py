"""The work behind `compare --from`: one model's total on two versions."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evalstrata.commands.result_inputs import Inputs, Tied, gather, saved_results, tie
from evalstrata.commands.result_judging import distrust, judge_results, judge_rows
from evalstrata.commands.result_sets import rule_drift
from evalstrata.commands.score import Report
from evalstrata.core.columns import Mask
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Project
from evalstrata.pages.document import Document
from evalstrata.results.change_sections import version_sections, version_words
from evalstrata.results.itemset import ItemSet, keys_differ
from evalstrata.results.slices import Rows
from evalstrata.results.tally import Panel, tally_models
from evalstrata.results.versions import Matching, Steps, explain_changes, match_items, same_ids


@dataclass(frozen=True)
class _Side:
    itemset: ItemSet
    tied: Tied


def compare_versions(
    project: Project | None, old: ItemSet, new: ItemSet, before: Inputs, after: Inputs
) -> Report:
    """Split each model's change of total. Both versions are taken as published, without errata.

    With no results `before`, the old version's bundles serve, or else the files given `after`.
    """
    matching = match_items(old.items, new.items)
    one, two, notes = _sides(project, old, new, before, after, matching)
    models, named = _pairs(one.tied.models, two.tied.models), []
    scored = [judge_results(side.itemset, side.tied) for side in (one, two)]
    keyed, ruled = _old_replies_rejudged(one, new, matching)
    for was, now in models:
        scores = (scored[0].panel[was], keyed[was], ruled[was], scored[1].panel[now])
        name = now if was == now else f"{was} to {now}"
        named.append((name, Steps(*(tally.score for tally in scores))))
    records = explain_changes(matching, dict(named), new)
    for side, each in zip((old, new), scored, strict=True):
        notes += [f"{side.title}: {note}" for note in each.notes] + rule_drift(side)
    if left := {*one.tied.models, *two.tied.models} - {name for pair in models for name in pair}:
        notes.append(f"Left out, with results on one version only: {listed(sorted(left))}.")
    if old.facts.get("protocol") != new.facts.get("protocol"):
        notes.append("The prompt or decoding changed. Its effect is in the model's part.")
    shared = len(matching.old)
    subtitle = (
        f"{shared:,} items shared, {len(old.items) - shared:,} removed or edited, "
        f"{len(new.items) - shared:,} added or edited; both as published, without errata"
    )
    words = [version_words(record) for record in records]
    data = {"kind": "versions", "summary": words, "rows": records, "notes": notes}
    title = f"From {old.title} to {new.title}"
    return Report(data, Document(title, subtitle, version_sections(records), notes))


def _sides(
    project: Project | None,
    old: ItemSet,
    new: ItemSet,
    before: Inputs,
    after: Inputs,
    matching: Matching,
) -> tuple[_Side, _Side, list[str]]:
    reused = bool(after.runs and not before.runs) and not _has_saved(project, old, after)
    notes = []
    if reused:
        rows, _, edited = same_ids(old.items, new.items)
        excused = old.ids(rows[edited])
        tied = [tie(project, itemset, after, excused) for itemset in (old, new)]
        notes.append("The same results serve for both versions, so the model's own part is 0.")
        if excused:
            notes.append(f"One result cannot answer two wordings, so left out: {listed(excused)}.")
    else:
        tied = [gather(project, old, before), gather(project, new, after)]
    rekeyed = keys_differ(old.items.take(matching.old), new.items.take(matching.new))
    one, two = (
        _Side(itemset, distrust(each, itemset.items, _mask(rows[rekeyed], itemset), bare=reused))
        for itemset, each, rows in zip((old, new), tied, (matching.old, matching.new), strict=True)
    )
    return one, two, notes


def _has_saved(project: Project | None, old: ItemSet, after: Inputs) -> bool:
    saved = saved_results(project, old, ())
    wanted = after.models or [run.model for run in after.runs]
    return saved is not None and bool({*saved.models} & {*wanted})


def _mask(rows: Rows, itemset: ItemSet) -> Mask:
    return np.bincount(rows, minlength=len(itemset.items)) > 0


def _pairs(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    if both := [(model, model) for model in new if model in old]:
        return both
    raise InputError(
        f"No model has results on both versions: the old has {listed(old)}, the new {listed(new)}."
    )


def _old_replies_rejudged(side: _Side, new: ItemSet, matching: Matching) -> tuple[Panel, Panel]:
    """The old replies under the new keys, and then under the new scorers and their settings too."""
    old = side.itemset
    tied = side.tied if old.corrected is None else distrust(side.tied, old.items, old.corrected)
    if new.corrected is not None:
        # The new side judges these replies with its scorer, so the steps towards it must too.
        tied = distrust(tied, old.items, _mask(matching.old[new.corrected[matching.new]], old))
    tied = replace(tied, rows=tied.rows[_mask(matching.old, old)[tied.rows["item"]]])
    order = np.arange(len(old.items))
    order[matching.old] = len(old.items) + matching.new

    def judged(names: tuple[str, ...], scoring: ScoringConfig) -> Panel:
        items = old.items
        for name in names:
            column = pa.chunked_array([*items[name].chunks, *new.items[name].chunks]).take(order)
            items = items.drop_columns(name).append_column(name, column)
        return tally_models(judge_rows(tied, items, scoring)[0], tied.models, len(items))

    keys = ("answer", "also_accepted")
    return judged(keys, old.scoring), judged((*keys, "scorer"), new.scoring)
