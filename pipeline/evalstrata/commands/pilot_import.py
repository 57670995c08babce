"""`pilot import`: take results into the evidence."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from evalstrata.core.console import warn
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Project
from evalstrata.evidence.judging import judge_tied
from evalstrata.evidence.logs import read_results
from evalstrata.evidence.logs.plain import COLUMNS
from evalstrata.evidence.overlap import sift
from evalstrata.evidence.runs import Reading, Run, decoding_settings
from evalstrata.evidence.store import RUNS, read_evidence, write_evidence
from evalstrata.evidence.summary import summarise
from evalstrata.evidence.tying import Problems, describe_problems, tie_runs
from evalstrata.files.atomic import locked
from evalstrata.files.tables import find_column, read_table
from evalstrata.stages.evidence import as_run
from evalstrata.stages.ingest import current_items

_SECRET_NAMES = ("key", "token", "secret", "password", "authorization")


def import_results(
    project: Project,
    paths: Sequence[Path],
    reading: Reading,
    *,
    facts: Mapping[str, Any],
    name: str | None = None,
    models: Path | None = None,
    trust_ids: bool = False,
) -> dict[str, Any]:
    """Store the results that are new, and report on all. Bad input stores nothing."""
    about = model_facts(models) if models else {}
    runs = [
        with_facts(replace(run, name=name or run.name), about.get(run.model, {}), facts)
        for run in read_results(paths, reading)
    ]
    items, problems, scoring = current_items(project), Problems(), project.params.scoring
    tied = tie_runs(runs, items, scoring, problems, trust_ids=trust_ids)
    if tied.empty:
        advice = (
            "If the harness reworded the questions, add --trust-ids."
            if "other_content" in problems.found
            else f"Ids here look like {listed(items['id'][:2].to_pylist())}."
        )
        reasons = " ".join(describe_problems(problems.found))
        raise InputError(f"No result is for an item of this set. {reasons} {advice}")
    judged = judge_tied(tied, runs, items, scoring, problems)
    with locked(project.scratch, "evidence"):
        added, contrary = _add(project, runs, tied)
    problems.note("repeated", contrary)
    return {
        "read": sum(len(run.rows) for run in runs),
        "added": sum(added.values()),
        "already_held": len(tied) - sum(added.values()) - len(contrary),
        "files": list(added),
        "problems": problems.found,
        "models": summarise(judged.responses, items),
    }


def _add(project: Project, runs: list[Run], tied: pd.DataFrame) -> tuple[dict[str, int], pd.Series]:
    held = [as_run(file) for file in read_evidence(project.evidence, RUNS)]
    added, contrary = {}, [tied["id"][:0]]
    for number, rows in tied.groupby("run"):
        run = replace(runs[number], rows=rows)
        # The question is left out: importing an old file again must not tie it to a new wording.
        new, differing, is_rerun = sift(run, held, ["id", "repeat"])
        contrary.append(differing["id"])
        if len(new):
            header = {**run.described(), "run": run.name}
            path = write_evidence(project.evidence, RUNS, header, new)
            added[project.relative(path)] = len(new)
            held.append(replace(run, rows=new))
            if is_rerun:
                warn(
                    f"{run.model} already has other results for some of these items, and both will "
                    f"count. If {path.name} replaces them, delete their file in data/evidence/runs."
                )
    return added, pd.concat(contrary)


def model_facts(path: Path) -> dict[str, dict[str, Any]]:
    """A table with a row per model, whose other columns are facts of its runs."""
    table = read_table(path, expect=COLUMNS["model"]).table
    column = find_column(table.column_names, *COLUMNS["model"])
    if column is None:
        raise InputError("this table needs a `model` column.", file=path)
    return {str(row.pop(column)).strip(): row for row in table.to_pylist()}


def meta_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """What `--meta NAME=VALUE` options say."""
    if any("=" not in pair for pair in pairs):
        raise InputError("--meta takes NAME=VALUE, such as backend=vllm.")
    return dict(pair.split("=", 1) for pair in pairs)


def with_facts(run: Run, *sources: Mapping[str, Any]) -> Run:
    """Add facts that a user gave, the last source winning."""
    given = {name: value for each in sources for name, value in each.items() if value is not None}
    return replace(run, facts={**run.facts, **_public(given)})


def _public(given: Mapping[str, Any]) -> dict[str, Any]:
    """Facts as they are stored: ours under our names, others under `notes`, and no secret."""
    facts: dict[str, Any] = {}
    for name, value in given.items():
        name = name.strip().lower()
        if name.endswith(_SECRET_NAMES):
            continue
        if name == "decoding":
            with suppress(ValueError, AttributeError):
                value = decoding_settings(json.loads(value))
        if name in ("date", "time"):
            facts["time"] = value
        elif name in ("source", "backend", "prompt", "decoding", "scorer"):
            facts[name] = value
        elif name == "simulated":
            facts[name] = str(value).lower() not in ("0", "false", "no")
        else:
            facts.setdefault("notes", {})[name] = value
    return facts
