"""Judging tied results under a set's keys or its errata, and saying what a reader should know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.result_inputs import Tied
from evalstrata.core.columns import Mask, mask
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.digests import canonical_json
from evalstrata.core.errors import listed
from evalstrata.core.names import ERROR
from evalstrata.evidence.judging import judge_tied, verdict_differences
from evalstrata.evidence.tying import Problems, describe_problems
from evalstrata.results.itemset import ItemSet, Overlay
from evalstrata.results.tally import RERUN, Panel, tally_models

# No key has this mark, so a verdict that bears it never stands.
_UNKNOWN_KEY = "unknown"


@dataclass(frozen=True)
class Scored:
    """`responses` has a row for each tied result, in order; `panel` has every model."""

    responses: pd.DataFrame
    panel: Panel
    notes: list[str]
    gap_notes: list[str]


def judge_results(itemset: ItemSet, tied: Tied, overlay: Overlay | None = None) -> Scored:
    if itemset.corrected is not None:
        tied = distrust(tied, itemset.items, itemset.corrected)
    items = overlay.items if overlay else itemset.items
    responses, problems = judge_rows(tied, items, itemset.scoring)
    if overlay:
        responses.loc[overlay.edited[responses["item"]], "outcome"] = RERUN
    withdrawn = overlay.withdrawn if overlay else None
    panel = tally_models(responses, tied.models, len(items), withdrawn)
    notes = [*tied.notes, *problems, *_run_notes(tied), *_verdict_notes(responses, itemset)]
    gaps = _gap_notes(panel, withdrawn)
    return Scored(responses, panel, notes + gaps, gaps)


def judge_rows(
    tied: Tied, items: pa.Table, scoring: ScoringConfig
) -> tuple[pd.DataFrame, list[str]]:
    """A response for each row. A bare verdict on a key that has since changed is `rerun`."""
    # Numbering the rows through `repeat` shows which of them the judge sets aside.
    rows = tied.rows.reset_index(drop=True)
    judged = judge_tied(rows.assign(repeat=rows.index), tied.runs, items, scoring, Problems())
    responses = judged.responses.set_index("repeat").reindex(rows.index)
    names = (
        pd.DataFrame(judged.runs, columns=["model", "run"]).take(rows["run"]).set_axis(rows.index)
    )
    responses = responses.assign(
        **rows[["id", "item", "repeat"]], **names, outcome=responses["outcome"].fillna(RERUN)
    )
    return responses, describe_problems(judged.problems)


def distrust(tied: Tied, items: pa.Table, changed: Mask, *, bare: bool = False) -> Tied:
    """Where a key has changed, nothing says which key an imported verdict was judged against.

    So replies to those items are judged again; with `bare`, verdicts with no reply are voided.
    """
    if not changed.any():
        return tied
    rows, ours = tied.rows, mask(pc.not_equal(items["scorer"], "imported"))
    doubtful = changed[rows["item"]] & (bare or rows["reply"].notna() & ours[rows["item"]])
    return replace(tied, rows=rows.assign(key=rows["key"].mask(doubtful, _UNKNOWN_KEY)))


def _run_notes(tied: Tied) -> Iterator[str]:
    setups: dict[str, set[str]] = {}
    for run in tied.runs:
        facts = run.described()
        setups.setdefault(run.model, set()).add(
            canonical_json([facts["backend"], facts["decoding"]])
        )
    if mixed := [model for model, own in setups.items() if len(own) > 1]:
        yield (
            f"Runs of {listed(mixed)} differ in backend or decoding, and were pooled. To keep them "
            "apart, give each file as NAME=FILE."
        )
    if simulated := sorted({run.model for run in tied.runs if run.facts.get("simulated")}):
        yield f"Simulated, not a real model's results: {listed(simulated)}."


def _verdict_notes(responses: pd.DataFrame, itemset: ItemSet) -> Iterator[str]:
    if failed := int((responses["outcome"] == ERROR).sum()):
        yield f"{failed:,} result(s) are errors or hold no reply, and count neither way."
    if differ := int(verdict_differences(responses).sum()):
        kept = {
            "imported": "The imported verdicts count; --verdicts ours uses the scorer's.",
            "ours": "The scorer's verdicts count; --verdicts imported uses the others.",
        }
        yield (
            f"The set's scorer disagrees with {differ:,} of "
            f"{responses['imported'].count():,} imported verdicts. {kept[itemset.scoring.prefer]}"
        )


def _gap_notes(panel: Panel, withdrawn: Mask | None) -> list[str]:
    notes = []
    for model, tally in panel.items():
        size = len(tally.score) - (0 if withdrawn is None else int(withdrawn.sum()))
        scored = int((tally.replies > 0).sum())
        if scored < size:
            total = (tally.mean or 0) * scored
            notes.append(
                f"{model} has no score on {size - scored:,} of {size:,} items. On all of them it "
                f"would score {total / size:.1%} to {(total + size - scored) / size:.1%}."
            )
    return notes
