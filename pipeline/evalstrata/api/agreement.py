"""Agreement and coverage for DataFrames, outside a dataset repository."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.api.items import as_items, series_text
from evalstrata.audit.coverage import measure_coverage
from evalstrata.audit.label_tables import ALIASES, READ_AS_WIDE, column_named, unfold
from evalstrata.audit.labels import code_labels
from evalstrata.audit.long_tail import measure_long_tail
from evalstrata.audit.reliability import STATISTICS, Reliability, measure_reliability
from evalstrata.core.columns import Mask
from evalstrata.core.config.audit import (
    AgreementConfig,
    CoverageConfig,
    LabelConfig,
    LabelsFile,
    Scale,
    Weights,
)
from evalstrata.core.errors import InputError
from evalstrata.core.names import UNKNOWN
from evalstrata.files.raw import RawTable, find_column


def agreement(frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Cohen's and Fleiss' kappa and Krippendorff's alpha, with 95% intervals.

    `frame` is long (item_id, annotator, label), has a column per question, or has a column per
    annotator. An undefined value is NaN, and its `note` says why. The options:

    - `scale`, `order`, `weights`: as under `audit.agreement.labels`, for every question.
    - `by`: a column to stratify on. Numbers are cut into `quantiles`; names are kept as they are.
    - `fields`, `questions`, `annotators`: as under `audit.agreement.files`.
    - `repeats`, `resamples`, `seed`: as under `audit.agreement`.

    >>> frame = pd.DataFrame({"ann": list("SSML"), "bo": list("SMLL")})
    >>> table = agreement(frame, order=["S", "M", "L"]).set_index("statistic")
    >>> float(table.loc["cohen", "value"])
    0.5
    """
    rows = [
        {"label": question["label"], "stratum": stratum["stratum"], "statistic": statistic}
        | {"raw_agreement": stratum["raw_agreement"], **stratum[statistic]}
        for question in _reliability(frame, **options).questions
        for stratum in question["strata"]
        for statistic in STATISTICS
    ]
    return _figures(rows, ["label", "stratum", "statistic"])


def agreement_by_pair(frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Cohen's kappa for each pair among the 20 busiest annotators. Options are `agreement`'s."""
    rows = [
        {
            "label": question["label"],
            "first": pair["annotators"][0],
            "second": pair["annotators"][1],
        }
        | pair
        for question in _reliability(frame, **options).questions
        for pair in question["pairs"]
    ]
    return _figures(rows, ["label", "first", "second"])


def disagreement(frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Each question's likely sources of disagreement, the main one first, with their remedies.

    A `domain` column lets a knowledge gap be placed. Options are `agreement`'s.
    """
    rows = [
        {"label": question["label"], **finding}
        for question in _reliability(frame, **options).questions
        for finding in question["disagreement"]["findings"]
    ]
    return pd.DataFrame(rows, columns=["label", "cause", "items", "evidence", "remedy"])


def coverage(
    frame: pd.DataFrame,
    fields: Mapping[str, Any] | None = None,
    *,
    selected: Sequence[bool] | None = None,
    domains: Sequence[str] = (),
) -> pd.DataFrame:
    """Entropy, evenness, Gini and largest-to-smallest ratio of domain, task, skill and language.

    `selected` marks a sample of the rows, which is then described beside the pool. `domains` are
    those that the set should cover.

    >>> frame = pd.DataFrame({"prompt": ["One?", "Two?"], "domain": ["law", "art"]})
    >>> float(coverage(frame).set_index("field").loc["domain", "entropy"])
    1.0
    """
    items = as_items(frame, fields)
    items = items.append_column("level", pa.nulls(len(items), pa.string()))
    config = CoverageConfig.checked(domains=list(domains))
    summary = measure_coverage(items, _chosen(selected, len(items)), [], config).summary
    sides = ["pool"] if selected is None else ["pool", "release"]
    return pd.DataFrame(
        {"field": field, "of": side, **each[side]}
        for field, each in summary.items()
        for side in sides
    )


def long_tail(
    frame: pd.DataFrame,
    fields: Mapping[str, Any] | None = None,
    *,
    selected: Sequence[bool] | None = None,
    embeddings: bool | Mapping[str, str] = False,
) -> pd.DataFrame:
    """Each item's density, region, place on a map, and whether it lies in the sparse tail.

    Of a large frame, it measures a fixed draw of 3,000 rows and up to 3,000 `selected` ones.
    `embeddings` is True for a multilingual model, or another's `model` and `revision`.
    """
    items, config = as_items(frame, fields), CoverageConfig.checked(embeddings=embeddings)
    tail = measure_long_tail(items, _chosen(selected, len(items)), config)
    if tail.summary["note"]:
        warnings.warn(tail.summary["note"], stacklevel=2)
    return tail.points.to_pandas()


def _reliability(
    frame: pd.DataFrame,
    *,
    scale: Scale | None = None,
    order: Sequence[object] = (),
    weights: Weights | None = None,
    by: str | None = None,
    quantiles: int = 3,
    fields: Mapping[str, str] | None = None,
    questions: Sequence[object] = (),
    annotators: Sequence[object] = (),
    repeats: Literal["draw", "first", "last"] = "draw",
    resamples: int = 2000,
    seed: int = 17,
) -> Reliability:
    hints = LabelsFile.checked(
        fields=fields or {}, questions=list(questions), annotators=list(annotators)
    )
    table = pa.table({str(name): series_text(column) for name, column in frame.items()})
    id_column = hints.fields.get("item_id") or find_column(table.column_names, *ALIASES["item_id"])
    if id_column is None:
        table = table.append_column(id_column := "item_id", series_text(frame.index.to_series()))
    by = by and column_named(table, by)
    by_score = by is not None and pd.api.types.is_numeric_dtype(frame[by])
    strata = {"by": by, "quantiles": quantiles} if by_score else {}
    config = AgreementConfig.checked(strata=strata, repeats=repeats, resamples=resamples, seed=seed)
    pool, levels = _pool(table, id_column, None if by_score else by, frame)

    labelled = table if by is None or by_score else table.drop_columns([by])
    ratings, notes = unfold(RawTable(labelled, np.arange(len(table)) + 1), hints, config, "frame")
    if not len(ratings):
        raise InputError("The frame holds no labels.")
    settings = LabelConfig.checked(scale=scale, order=list(order), weights=weights)
    config = config.model_copy(
        update={"labels": dict.fromkeys(ratings["question"].unique().to_pylist(), settings)}
    )
    ratings = ratings.append_column("file", pa.nulls(len(ratings), pa.string()))
    labels = code_labels(ratings, pool["id"], config)
    for question in labels.questions:
        if repeated := len(question.repeats):
            notes.append(f"{repeated:,} repeated ratings of {question.name!r} are set aside.")
    # How the columns were taken is plain to see in a notebook.
    for note in filter(lambda note: not note.startswith(READ_AS_WIDE), notes):
        warnings.warn(note, stacklevel=3)
    return measure_reliability(labels, pool, levels, config)


def _pool(
    table: pa.Table, id_column: str, by: str | None, frame: pd.DataFrame
) -> tuple[pa.Table, list[str]]:
    """The items that a frame of labels speaks of, and the names of their strata."""
    domain = find_column(table.column_names, "domain")
    absent = pa.nulls(len(table), pa.string())
    columns = {
        "id": table[column_named(table, id_column)],
        "level": table[by] if by else absent,
        "domain": table[domain] if domain else absent,
    }
    items = pa.table(columns).group_by(list(columns)).aggregate([]).to_pandas()
    items["id"] = items["id"].str.strip()
    if by and len(items.dropna(subset="level").drop_duplicates(["id", "level"])) > len(
        items.dropna(subset="level").drop_duplicates("id")
    ):
        raise InputError("differs between the rows of one item, so it makes no strata.", field=by)
    items = items.sort_values(list(columns)).groupby("id", as_index=False).first()
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    levels = [str(name) for name in frame[by].astype("category").cat.categories] if by else []
    return pa.Table.from_pandas(items.fillna({"domain": UNKNOWN}), schema), levels


def _chosen(selected: Sequence[bool] | None, rows: int) -> Mask:
    chosen = np.ones(rows, bool) if selected is None else np.asarray(selected)
    if chosen.dtype != bool or chosen.shape != (rows,):
        raise InputError(f"needs one True or False for each of {rows:,} rows.", field="selected")
    return chosen


def _figures(rows: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    numbers = ["value", "low", "high", "raw_agreement"]
    frame = pd.DataFrame(rows, columns=[*keys, *numbers[:3], "n", "raw_agreement", "note"])
    return frame.astype(dict.fromkeys(numbers, float))
