"""Scores, comparisons, errata and compact sets from Python, as DataFrames.

In each function, `results` is a DataFrame (item_id, model, and answer or correct or both), a path,
several paths, or None for the saved bundles. `release` is a version, a release folder, None for the
draft, or a DataFrame of items, whose `level` and `family` columns are used if it has them.
A frame's `attrs` has `notes` on what was set aside, and the whole report as `markdown`.
"""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.api.items import as_items, series_text
from evalstrata.commands import compact as compacts
from evalstrata.commands import compare_versions as versions
from evalstrata.commands import score as scores
from evalstrata.commands.errata import report_rescoring
from evalstrata.commands.result_inputs import Inputs, read_runs
from evalstrata.commands.result_sets import find_errata, open_set, preferring
from evalstrata.commands.versions import project_here
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.errors import InputError
from evalstrata.core.names import UNRATED
from evalstrata.core.project import Project
from evalstrata.evidence.logs.plain import table_runs
from evalstrata.evidence.runs import Reading
from evalstrata.release.errata import Erratum
from evalstrata.results.itemset import ItemSet
from evalstrata.results.scores import WANTED_DIFFERENCE

Location = str | PathLike[str]
Results: TypeAlias = pd.DataFrame | Location | Sequence[Location] | None
Items: TypeAlias = pd.DataFrame | Location | None


def score(
    results: Results = None,
    release: Items = None,
    *,
    models: Sequence[str] = (),
    by: Sequence[str] = (),
    detect: float = WANTED_DIFFERENCE,
    verdicts: str | None = None,
    errata: Location | bool = True,
    html: Location | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A row per model and slice: model, slice, value, n, score, low, high, and counts.

    The options are those of `evalstrata score`. `errata` is a file, True for the project's or False
    for none. `reading` takes metrics, filters, pass_mark, cells and encoding.

    >>> items = pd.DataFrame({"id": ["a", "b"], "prompt": ["1 + 1?", "2 + 3?"], "answer": [2, 5]})
    >>> results = pd.DataFrame({"item_id": ["a", "b"], "model": "m", "answer": ["2", "6"]})
    >>> score(results, items, by=["overall"])[["model", "n", "score"]].values.tolist()
    [['m', 2, 0.5]]
    """
    analysis = _analyse(results, release, models, verdicts, errata, reading)
    return _frame(scores.report_scores(analysis, _names(by), detect), html)


def compare(
    results: Results = None,
    release: Items = None,
    *,
    models: Sequence[str] = (),
    by: Sequence[str] = (),
    detect: float = WANTED_DIFFERENCE,
    verdicts: str | None = None,
    errata: Location | bool = True,
    html: Location | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Two models: a row per slice, with the paired difference and a verdict. More: their ranks.

    `attrs["summary"]` says it in words, and for two models `attrs["flipped"]` lists the items.

    Example:
        table = evalstrata.compare("results.csv", "1.0.0", models=["new", "old"], by=["level"])
    """
    analysis = _analyse(results, release, models, verdicts, errata, reading)
    return _frame(scores.report_comparison(analysis, _names(by), detect), html)


def compare_versions(
    old: Items,
    new: Items = None,
    results: Results = None,
    *,
    before: Results = None,
    models: Sequence[str] = (),
    verdicts: str | None = None,
    html: Location | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A row per model: `change` = replies + mix + items + keys + rules + coverage.

    `results` are on `new`. Those `before` default to the bundles saved on `old`, else to `results`.

    Example:
        evalstrata.compare_versions("1.0.0", "1.1.0", "march.csv", before="january.csv")
    """
    project = project_here()
    sets = _itemset(project, old, verdicts), _itemset(project, new, verdicts)
    inputs = _inputs(before, models, reading), _inputs(results, models, reading)
    return _frame(versions.compare_versions(project, *sets, *inputs), html)


def rescore(
    release: Items, results: Results = None, *, errata: Location | bool = True, **reading: Any
) -> pd.DataFrame:
    """A row per model: its score and rank before and after errata. `attrs["rerun"]` lists ids.

    Example:
        evalstrata.rescore("1.0.0").query("rank_before != rank_after")
    """
    project = project_here()
    itemset, inputs = _itemset(project, release, None), _inputs(results, (), reading)
    return _frame(report_rescoring(project, itemset, inputs, _errata(project, release, errata)))


def compact(
    release: Items = None, evidence: Results = None, *, size: int = 100, seed: int = 17
) -> pd.DataFrame:
    """Draw `size` items with a `weight`, from a release or, by default, the project's pool.

    `evidence` spreads the draw; in a project it defaults to the pilot's. Give the frame to
    `estimate`, with a model's results on its items.

    Example:
        small = evalstrata.compact(items, pilot_results)
    """
    project = _owner(release)
    pool = (
        compacts.pool_set(Project.find()) if release is None else _itemset(project, release, None)
    )
    panel, simulated = compacts.pilot_panel(project, pool, _inputs(evidence, (), {}))
    drawn = compacts.make_compact(pool, panel, size, seed, simulated=simulated)
    frame = pd.DataFrame(compacts.compact_rows(drawn), dtype=object)
    frame.attrs = {"compact": drawn.about, "summary": [compacts.describe(drawn.about)]}
    return frame.astype({"weight": float, "stratum": int})


def estimate(
    results: Results, compact_set: pd.DataFrame | Location, **reading: Any
) -> pd.DataFrame:
    """Each model's estimated score on the whole pool, from its results on a compact set.

    Example:
        evalstrata.estimate("results.csv", "data/compact/100-17.jsonl")
    """
    if not isinstance(compact_set, pd.DataFrame):
        drawn = compacts.read_compact(Path(compact_set))
    elif "compact" in compact_set.attrs:
        drawn = compacts.compact_from(compact_set.to_dict("records"), compact_set.attrs["compact"])
    else:
        raise InputError("This frame is not as `compact` returned it. Draw the set again.")
    project = _owner(compact_set)
    entries = _errata(project, compact_set, True)
    analysis = scores.analyse(project, drawn.itemset, _inputs(results, (), reading), entries)
    return _frame(compacts.report_estimates(analysis, drawn))


def _analyse(
    results: Results,
    release: Items,
    models: Sequence[str],
    verdicts: str | None,
    errata: Location | bool,
    reading: dict[str, Any],
) -> scores.Analysis:
    project = _owner(release)
    itemset, inputs = _itemset(project, release, verdicts), _inputs(results, models, reading)
    return scores.analyse(project, itemset, inputs, _errata(project, release, errata))


def _owner(release: Items) -> Project | None:
    """A frame of items has nothing to do with the project that the notebook happens to be in."""
    return None if isinstance(release, pd.DataFrame) else project_here()


def _errata(project: Project | None, release: Items, errata: Location | bool) -> list[Erratum]:
    if isinstance(errata, bool):
        return find_errata(project, None) if errata and _owner(release) else []
    return find_errata(project, Path(errata))


def _names(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _inputs(results: Results, models: Sequence[str], options: dict[str, Any]) -> Inputs:
    reading, models = Reading(**options), _names(models)
    if isinstance(results, pd.DataFrame):
        texts = pa.table({str(name): series_text(column) for name, column in results.items()})
        table = texts.to_pandas().set_axis(range(1, len(results) + 1))
        return Inputs(table_runs(table, Path("results"), reading), models)
    paths = [results] if isinstance(results, str | PathLike) else results or ()
    return Inputs(read_runs([fspath(path) for path in paths], reading, models), models)


def _itemset(project: Project | None, release: Items, verdicts: str | None) -> ItemSet:
    if not isinstance(release, pd.DataFrame):
        return open_set(project, None if release is None else fspath(release), verdicts)
    if release.empty:
        raise InputError("The frame of items is empty.")
    labels = release.reindex(columns=["level", "family"]).astype("str")
    items = as_items(release.drop(columns=["level", "family"], errors="ignore"))
    # A family's name is marked off from the ids that stand in for those with none.
    families = ("\0" + labels["family"]).fillna(items["id"].to_pandas().set_axis(labels.index))
    items = items.append_column("level", pa.array(labels["level"].fillna(UNRATED), pa.string()))
    items = items.append_column("family", pa.array(families, pa.string()))
    if "source" in release:
        sources = pa.array(release["source"].astype("str"), pa.string())
        items = items.drop_columns("source").append_column("source", sources)
    ordered = "level" in release and isinstance(release["level"].dtype, pd.CategoricalDtype)
    levels = release["level"].cat.categories if ordered else ("easy", "medium", "hard")
    corrected = np.array(items["id"].to_pandas().isin(release.attrs.get("corrected", ())))
    scoring = ScoringConfig(scorers=_scorer_settings(release))
    itemset = ItemSet(items, [*map(str, levels)], scoring, "the items", corrected=corrected)
    return preferring(itemset, verdicts or release.attrs.get("verdicts"))


def _scorer_settings(frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """A frame from `load` carries its release's scoring rules."""
    rules = frame.attrs.get("scoring", {})
    return {name: {"rule": rule["rule"], **rule["options"]} for name, rule in rules.items()}


def _frame(report: scores.Report, html: Location | None = None) -> pd.DataFrame:
    data = report.data if isinstance(report.data, dict) else {"rows": report.data}
    frame = pd.DataFrame(data["rows"])
    frame.attrs = {name: value for name, value in data.items() if name != "rows"}
    frame.attrs |= {"notes": list(report.document.notes), "markdown": report.document.markdown()}
    if html:
        scores.write_page(Path(html), report)
    return frame
