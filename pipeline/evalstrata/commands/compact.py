"""The work behind `compact` and `score --compact`. A compact set is one self-contained file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstrata.commands.result_inputs import Inputs, tie
from evalstrata.commands.result_judging import judge_results
from evalstrata.commands.score import Analysis, Report
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.errors import InputError, listed
from evalstrata.core.formats import refuse_newer_format
from evalstrata.core.project import Project
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.files.atomic import write_text
from evalstrata.files.tables import read_json_lines
from evalstrata.pages.document import Document
from evalstrata.release.folders import refuse_inside_release
from evalstrata.results.compact import draw_compact, estimate
from evalstrata.results.itemset import ItemSet
from evalstrata.results.score_sections import score_sections
from evalstrata.results.scores import rounded, score_slices
from evalstrata.results.tally import Panel, tally_models
from evalstrata.scoring.prompts import render_prompts
from evalstrata.stages.evidence import load_responses
from evalstrata.stats.intervals import Floats

FORMAT = 1
SMALLEST = 10

_KEPT = (
    *("id", "prompt", "context", "choices", "answer", "also_accepted", "scorer", "task_type"),
    *("language", "source", "license", "flags", "question_hash"),
)
_SCHEMA = pa.schema([*map(ITEM_SCHEMA.field, _KEPT), ("level", pa.string())])


class CompactSet(NamedTuple):
    """Its items in the order of their strata, their weights, and how they were drawn."""

    itemset: ItemSet
    weights: Floats
    about: dict[str, Any]


def pool_set(project: Project) -> ItemSet:
    """Every candidate that the sample stage could have drawn."""
    final = project.table("calibrate", ["level", "answer", "also_accepted"])
    items = project.table("ingest", [name for name in _KEPT if name not in final.column_names])
    sample = project.table("sample", ["id", "eligible"])
    if not items["id"].equals(sample["id"]) or len(final) != len(items):
        raise InputError("The build is out of date. Run: dvc repro")
    for name in final.column_names:
        items = items.append_column(name, final[name])
    items = items.filter(sample["eligible"])
    items = items.append_column("input", render_prompts(items, project.params.pilot))
    return ItemSet(items, [], project.params.scoring, f"the pool of {project.params.release.name}")


def pilot_panel(project: Project | None, itemset: ItemSet, inputs: Inputs) -> tuple[Panel, bool]:
    """The results given, or else the project's pilot evidence; and whether any is simulated."""
    if inputs.runs:
        tied = tie(project, itemset, inputs)
        simulated = any(run.facts.get("simulated") for run in tied.runs)
        return judge_results(itemset, tied).panel, simulated
    if project is None:
        return {}, False
    found = load_responses(project, itemset.items)
    models = sorted(found.responses["model"].unique())
    simulated = any(run["simulated"] for run in found.runs)
    return tally_models(found.responses, models, len(itemset.items)), simulated


def make_compact(
    itemset: ItemSet, panel: Panel, size: int, seed: int, *, simulated: bool = False
) -> CompactSet:
    pool = itemset.items
    if not SMALLEST <= size < len(pool):
        raise InputError(
            f"A compact set needs at least {SMALLEST} items, and fewer than the {len(pool):,} of "
            f"{itemset.title}. Give another --size, or run them all."
        )
    models = sorted(model for model, tally in panel.items() if tally.mean is not None)
    evidence = np.array([panel[model].score for model in models]).reshape(-1, len(pool)).T
    rows, weights = draw_compact(pool, evidence, size, seed)
    about = {
        "format": FORMAT,
        "of": itemset.title,
        "version": itemset.facts.get("version"),
        "pool_items": len(pool),
        "size": size,
        "seed": seed,
        "evidence_models": models,
        "evidence_items": int((~np.isnan(evidence)).any(axis=1).sum()),
        "simulated": simulated,
        "scoring": itemset.scoring.model_dump(),
    }
    return CompactSet(_as_set(pool.take(rows), about), weights, about)


def describe(about: dict[str, Any]) -> str:
    drawn = f"{about['size']:,} items drawn from the {about['pool_items']:,} of {about['of']}"
    if not about["evidence_models"]:
        return f"{drawn}, spread by level and task type; no pilot evidence was used."
    kind = "simulated pilot evidence" if about["simulated"] else "pilot evidence"
    return (
        f"{drawn}, spread by {kind} ({len(about['evidence_models']):,} models on "
        f"{about['evidence_items']:,} items). Levels are unchanged."
    )


def compact_rows(compact: CompactSet) -> list[dict[str, Any]]:
    items = compact.itemset.items
    names = [name for name in ("id", "input", *_SCHEMA.names[1:]) if name in items.column_names]
    weighted = zip(items.select(names).to_pylist(), compact.weights.tolist(), strict=True)
    return [
        item | {"weight": weight, "stratum": place} for place, (item, weight) in enumerate(weighted)
    ]


def write_compact(path: Path, compact: CompactSet) -> None:
    refuse_inside_release(path)
    lines = (row | {"compact": compact.about} for row in compact_rows(compact))
    write_text(path, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


def read_compact(path: Path) -> CompactSet:
    lines = [line for _, line in read_json_lines(path)]
    try:
        return compact_from(lines, lines[0]["compact"])
    except (LookupError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            "not a whole compact set. Draw it again: evalstrata compact", file=path
        ) from error


def compact_from(lines: Sequence[dict[str, Any]], about: dict[str, Any]) -> CompactSet:
    refuse_newer_format(about, FORMAT, "The compact set")
    lines = sorted(lines, key=lambda line: line["stratum"])
    weights = np.array([line["weight"] for line in lines], np.float64)
    whole = [line["stratum"] for line in lines] == list(range(about["size"]))
    if not (
        whole and (weights * about["pool_items"] > 0.5).all() and abs(weights.sum() - 1) < 1e-6
    ):
        raise ValueError("The compact set's items or weights have been changed.")
    return CompactSet(_as_set(pa.Table.from_pylist(lines, _SCHEMA), about), weights, about)


def report_estimates(analysis: Analysis, compact: CompactSet) -> Report:
    """Each model's estimated score on the whole pool, in the form of `score`'s overall rows."""
    panel = analysis.scored.panel
    records = score_slices(analysis.itemset, panel, analysis.slices(()))
    for record in records:
        del record["detectable"], record["items_needed"]
        record["estimate_of"] = compact.about["pool_items"]
        if record["n"]:
            found = estimate(panel[record["model"]].score, compact.weights, record["estimate_of"])
            record |= {"score": found.value, "low": rounded(found.low), "high": rounded(found.high)}
    records.sort(key=lambda record: (not record["n"], -(record["score"] or 0)))
    notes = [note for note in analysis.notes if note not in analysis.scored.gap_notes]
    if any(record["n"] < len(compact.weights) for record in records):
        notes.append("Where items have no score, the interval allows for any outcome on them.")
    if seen := [model for model in panel if model in compact.about["evidence_models"]]:
        notes.append(
            f"Closer than a new model's would be, as they shaped the draw: {listed(seen)}."
        )
    title = f"Estimated scores on {compact.about['of']}"
    return Report(records, Document(title, describe(compact.about), score_sections(records), notes))


def _as_set(items: pa.Table, about: dict[str, Any]) -> ItemSet:
    items = items.drop_columns([name for name in ("family",) if name in items.column_names])
    scoring = ScoringConfig.model_validate(about["scoring"])
    facts = {"version": about["version"]}
    return ItemSet(
        items.append_column("family", items["id"]), [], scoring, "the compact set", facts
    )
