"""Gathering models' results, from files or saved bundles, and tying them to a set's items."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.commands.result_sets import reworded_ids
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.ids import resolve_ids
from evalstrata.core.project import Project
from evalstrata.evidence.logs import read_results
from evalstrata.evidence.runs import Reading, Run, make_rows
from evalstrata.evidence.tying import Problems, describe_problems, tie_runs
from evalstrata.results.bundles import read_bundles, release_folder
from evalstrata.results.itemset import ItemSet


@dataclass(frozen=True)
class Inputs:
    """The results that a user named. With no runs, the saved bundles are meant."""

    runs: Sequence[Run] = ()
    models: Sequence[str] = ()
    trust_ids: bool = False


@dataclass(frozen=True)
class Tied:
    """Results as `tie_runs` gives them, with their runs and what was set aside."""

    rows: pd.DataFrame
    runs: Sequence[Run]
    notes: list[str] = field(default_factory=list)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(run.model for run in self.runs))


def results_folder(project: Project | None) -> Path:
    return (project.root if project else Path.cwd()) / "data/results"


def read_runs(files: Sequence[str], reading: Reading, models: Sequence[str]) -> list[Run]:
    """Read `FILE` and `NAME=FILE` arguments. One `model` also names files that name none."""
    runs, unnamed = [], []
    for given in files:
        name, _, path = given.partition("=")
        if path and not Path(given).exists() and Path(path).exists():
            runs += read_results([Path(path)], replace(reading, model=name))
        else:
            unnamed.append(Path(given))
    if len(models) != 1 or runs:
        return runs + read_results(unnamed, reading)
    try:
        return read_results(unnamed, reading)
    except InputError:
        return [run for path in unnamed for run in _named_if_need_be(path, reading, models[0])]


def gather(project: Project | None, itemset: ItemSet, inputs: Inputs) -> Tied:
    if inputs.runs:
        return tie(project, itemset, inputs)
    if saved := saved_results(project, itemset, inputs.models):
        return saved
    raise InputError(
        f"No results are saved for {itemset.title}. Name result files, or save some first: "
        "evalstrata score FILE --save"
    )


def tie(
    project: Project | None, itemset: ItemSet, inputs: Inputs, excused: Sequence[str] = ()
) -> Tied:
    """Set aside results for items outside the set, and refuse those for other content.

    Results for the `excused` ids are left out, whatever they answer.
    """
    runs, problems = _chosen(inputs.runs, inputs.models), Problems()
    runs = [_without(run, excused) for run in runs] if excused else runs
    _check_bare_ids(project, itemset, runs)
    rows = tie_runs(runs, itemset.items, itemset.scoring, problems, trust_ids=inputs.trust_ids)
    found = problems.found
    if other := found.get("other_content"):
        raise InputError(
            f"{other['count']:,} result(s) answer other questions than {itemset.title} asks under "
            f"these ids: {listed(other['ids'], most=20)}. Score them on the version that they were "
            "made for (--release), or run the model again. If only the spelling in the file "
            "differs, give --trust-ids."
        )
    if shared := found.get("ambiguous_id"):
        raise _ambiguous(shared["ids"])
    outside = found.pop("unknown_id", {"count": 0, "ids": []})
    if rows.empty and outside["count"]:
        raise InputError(
            f"No result names an item of {itemset.title}. The results have ids such as "
            f"{listed(outside['ids'][:3])}; its own are like {itemset.ids(np.arange(1))[0]}."
        )
    notes = describe_problems(found)
    if outside["count"]:
        notes.append(
            f"Set aside {outside['count']:,} result(s) for items outside {itemset.title} "
            f"(such as {listed(outside['ids'][:3])})."
        )
    tied = Tied(rows, runs, notes)
    return replace(tied, notes=notes + _unproven(project, itemset, tied))


def saved_results(project: Project | None, itemset: ItemSet, models: Sequence[str]) -> Tied | None:
    if "digest" not in itemset.facts:
        return None
    bundles = read_bundles(release_folder(results_folder(project), itemset.facts["digest"]))
    if not bundles:
        return None
    _require(models, [bundle.header["model"] for bundle in bundles])
    bundles.sort(key=lambda bundle: _place(bundle.header["model"], models))
    runs: list[Run] = []
    parts = []
    for header, rows in bundles:
        if not models or header["model"] in models:
            parts.append(rows.assign(run=rows["run"] + len(runs)))
            runs += [Run(header["model"], f["run"], make_rows([]), f) for f in header["runs"]]
    rows = pd.concat(parts, ignore_index=True)
    rows["item"] = resolve_ids(pa.array(rows["id"], pa.string()), itemset.items["id"]).index
    if (rows["item"] < 0).any():
        raise InputError(f"A bundle saved for {itemset.title} belongs to another release. Move it.")
    return Tied(rows, runs)


def _named_if_need_be(path: Path, reading: Reading, model: str) -> list[Run]:
    try:
        return read_results([path], reading)
    except InputError:
        with suppress(InputError):
            return read_results([path], replace(reading, model=model))
        raise


def _chosen(runs: Sequence[Run], models: Sequence[str]) -> list[Run]:
    _require(models, [run.model for run in runs])
    chosen = (run for run in runs if not models or run.model in models)
    return sorted(chosen, key=lambda run: _place(run.model, models))


def _place(model: str, models: Sequence[str]) -> int:
    return models.index(model) if model in models else 0


def _require(models: Sequence[str], known: list[str]) -> None:
    for model in models:
        if model not in known:
            raise InputError(
                f"There are no results of {model!r}. {suggest(model, sorted({*known}))} "
                "To rename a file's model, give the file as NAME=FILE."
            )


def _without(run: Run, ids: Sequence[str]) -> Run:
    given = pa.array(run.rows["id"].fillna(""), pa.string())
    return replace(run, rows=run.rows[resolve_ids(given, pa.array(ids)).index < 0])


def _check_bare_ids(project: Project | None, itemset: ItemSet, runs: Sequence[Run]) -> None:
    """A bare id may look unique in a sample, and yet mean another source's item in the pool."""
    if project is None or not (project.build("ingest") / "items.parquet").is_file():
        return
    named = [run.rows["id"] for run in runs if not run.facts.get("numbered")]
    if not named:
        return
    given = pa.array(pd.concat(named).dropna().unique(), pa.string())
    shared = given.filter(resolve_ids(given, project.table("ingest", ["id"])["id"]).ambiguous)
    if len(shared) and (here := resolve_ids(shared, itemset.items["id"]).index >= 0).any():
        raise _ambiguous(shared.filter(here).to_pylist())


def _unproven(project: Project | None, itemset: ItemSet, tied: Tied) -> list[str]:
    """Name the reworded items whose results do not say which wording they answer."""
    reworded = reworded_ids(project, itemset)
    if not reworded:
        return []
    proof, rows = ["question_hash", "question", "shown"], tied.rows
    silent = np.array([run.rows[proof].isna().all(axis=None) for run in tied.runs], bool)
    ids = sorted(set(rows["id"][silent[rows["run"]] & rows["id"].isin(reworded)]))
    sentence = (
        f"Reworded since an earlier version: {listed(ids)}. These results do not say which wording "
        "they answer; a question_hash column would. Run them again if they are older."
    )
    return [sentence] if ids else []


def _ambiguous(ids: list[str]) -> InputError:
    return InputError(
        f"Several sources have the ids {listed(ids)}. Write them in the results as <source>/<id>."
    )
