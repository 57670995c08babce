"""Loading data/evidence for the stages and commands that read it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.names import ERROR
from evalstrata.core.project import Project
from evalstrata.evidence.overlap import sift
from evalstrata.evidence.runs import Run
from evalstrata.evidence.store import RUNS, SCHEMAS, SIGNALS, Stored, as_frame, read_evidence
from evalstrata.evidence.tying import Problems, column_at

# What `load_responses` needs of the items.
ITEM_COLUMNS = ["id", "question_hash", "scorer", "answer", "also_accepted", "choices"]
_PLACE = ["id", "question", "repeat"]


class Evidence(NamedTuple):
    """As `evidence.judging.Judged`, with each file's digest by its path in the project."""

    responses: pd.DataFrame
    runs: list[dict[str, Any]]
    problems: dict[str, dict[str, Any]]
    digests: dict[str, str]


def load_responses(project: Project, items: pa.Table) -> Evidence:
    """Judge every stored reply that still answers its item, against the keys of `items`."""
    from evalstrata.evidence.judging import judge_tied

    files = read_evidence(project.evidence, RUNS)
    problems = Problems()
    runs = _distinct_runs(files, problems)
    rows = _stacked(RUNS, [run.rows for run in runs], "run")
    rows = still_current(rows, items, problems)
    # A run without a name goes by its file's.
    named = [
        replace(run, name=run.name or file.path.stem) for run, file in zip(runs, files, strict=True)
    ]
    judged = judge_tied(rows, named, items, project.params.scoring, problems)
    return Evidence(*judged, _digests(project, files))


def load_signals(project: Project, items: pa.Table) -> tuple[pd.DataFrame, dict[str, str]]:
    """Model-labelled signals (id, signal, value as text) of unedited items; the latest counts."""
    files = sorted(read_evidence(project.evidence, SIGNALS), key=lambda file: file.header["time"])
    rows = still_current(
        _stacked(SIGNALS, [file.rows for file in files], "file"), items, Problems()
    )
    rows = rows[rows["value"].notna()].drop_duplicates(["id", "signal"], keep="last")
    return rows[["id", "signal", "value"]].reset_index(drop=True), _digests(project, files)


def as_run(file: Stored) -> Run:
    facts = {name: value for name, value in file.header.items() if name not in ("model", "run")}
    return Run(file.header["model"], file.header["run"], file.rows, facts)


def _distinct_runs(files: list[Stored], problems: Problems) -> list[Run]:
    """One run per file, less the rows that another file has too, as after a merge of branches."""
    runs = [as_run(file) for file in files]
    places = defaultdict(list)
    for place, run in enumerate(runs):
        places[run.model, run.name].append(place)
    for alike in (group for group in places.values() if len(group) > 1):
        sifted = _sifted([runs[place] for place in alike], problems)
        for place, run in zip(alike, sifted, strict=True):
            runs[place] = run
    return runs


def _sifted(runs: list[Run], problems: Problems) -> list[Run]:
    kept: list[Run] = []
    # Replies go first, so that a request that failed and was asked again leaves no error behind.
    for failed in (False, True):
        for run in runs:
            part = replace(run, rows=run.rows[(run.rows["status"] == ERROR) == failed])
            new, contrary, _ = sift(part, kept, _PLACE)
            problems.note("repeated", contrary["id"])
            kept.append(replace(run, rows=new))
    halves = zip(kept[: len(runs)], kept[len(runs) :], strict=True)
    return [replace(run, rows=pd.concat([run.rows, errors.rows])) for run, errors in halves]


def _stacked(kind: str, parts: list[pd.DataFrame], number: str) -> pd.DataFrame:
    rows = pd.concat([as_frame(SCHEMAS[kind].empty_table()), *parts], ignore_index=True)
    rows[number] = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return rows


def still_current(rows: pd.DataFrame, items: pa.Table, problems: Problems) -> pd.DataFrame:
    """Add each row's `item`, and drop the rows whose item is gone or asks something else."""
    codes, ids = pd.factorize(rows["id"])
    # Looking the pool up among the few piloted ids spares hashing the whole pool into a table.
    places = pc.index_in(items["id"], value_set=pa.array(ids, pa.string())).fill_null(-1).to_numpy()
    item = np.full(len(ids) + 1, -1)
    item[places] = np.arange(len(items))
    rows = rows.assign(item=item[codes])
    rows = problems.without("unknown_id", rows, rows["item"] < 0)
    hashes = column_at(items, "question_hash", rows["item"])
    return problems.without("edited_since", rows, rows["question"] != hashes)


def _digests(project: Project, files: list[Stored]) -> dict[str, str]:
    return {project.relative(file.path): file.digest for file in files}
