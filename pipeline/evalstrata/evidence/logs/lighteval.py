"""Lighteval: `details/<model>/<time>/details_<task>_<time>.parquet`, as 0.10 and 0.13 write it."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import AliasChoices, AliasPath, Field

from evalstrata.core.errors import InputError
from evalstrata.evidence.logs.records import (
    Record,
    identity,
    likeliest,
    option_at,
    parsed,
    split_stamp,
)
from evalstrata.evidence.runs import Reading, Run, choose, decoding_settings, make_rows
from evalstrata.files.tables import read_json

_FORMS = (
    ["doc", "metric", "model_response"],
    ["example", "choices", "gold", "gold_index", "metrics", "predictions", "specifics"],
)


def _at(*places: str, **more: Any) -> Any:
    """A field that each version keeps in its own place."""
    paths = (AliasPath(*place.split(".")) for place in places)
    return Field(validation_alias=AliasChoices(*paths), **more)


class _Detail(Record):
    query: str = _at("doc.query", "example")
    choices: list[str] | None = _at("doc.choices", "choices", default=None)
    gold: list[str] | None = None
    gold_index: int | list[int] | None = _at("doc.gold_index", "gold_index", default=None)
    carried: dict[str, Any] | None = _at("doc.specific", "specifics", default=None)
    metrics: dict[str, Any] = _at("metric", "metrics")
    outputs: list[str | tuple[float, Any]] = _at("model_response.text", "predictions")
    weights: list[float] | None = _at("model_response.logprobs", default=None)
    max_tokens: int | None = _at("doc.generation_size", default=None)


class _Totals(Record):
    model_name: str | None = _at("config_general.model_name", default=None)
    decoding: dict[str, Any] | None = _at(
        "config_general.model_config.generation_parameters",
        "config_general.generation_parameters",
        default=None,
    )


def details_in(path: Path) -> list[dict[str, Any]] | None:
    """The rows of a details file; None for a Parquet file of another kind."""
    try:
        file = pq.ParquetFile(path)
        names = set(file.schema_arrow.names)
        for form in _FORMS:
            if names >= set(form) - {"specifics"}:
                # Token ids are most of a file.
                leaves = (column.path for column in file.schema)
                used = [
                    leaf for leaf in leaves if leaf.split(".")[0] in form and "_tokens" not in leaf
                ]
                return file.read(used).to_pylist() or None
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"cannot be read as Parquet ({error}). Check it.", file=path) from error
    return None


def read_details(rows: list[dict[str, Any]], path: Path, reading: Reading) -> Run:
    details = [parsed(_Detail, row, path, number) for number, row in enumerate(rows, 1)]
    metric = choose("metric", details[0].metrics, reading.metrics, path) or ""
    results = [
        _result(detail, reading.verdict(detail.metrics.get(metric), path, number, metric))
        for number, detail in enumerate(details, 1)
    ]
    task, stamp, time = split_stamp(path.name, "details_")
    totals = _totals(path, stamp)
    decoding = decoding_settings({"max_tokens": details[0].max_tokens}, totals.decoding)
    facts = {
        "source": "Lighteval",
        "task": task,
        "time": time,
        "decoding": "log-likelihood" if _weights(details[0]) else decoding,
        "scorer": metric,
        "simulated": totals.model_name == "dummy",
    }
    name = f"{task} {stamp}" if stamp else None
    return Run(reading.model_name(totals.model_name, path), name, make_rows(results), facts)


def _totals(path: Path, stamp: str) -> _Totals:
    """The model's name is in a tree of its own, `results/<model>/results_<time>.json`."""
    model_folder = path.resolve().parent.parent
    for folder in model_folder.parents:
        beside = (
            folder.parent / "results" / model_folder.relative_to(folder) / f"results_{stamp}.json"
        )
        if folder.name == "details" and beside.is_file():
            return parsed(_Totals, read_json(beside), beside)
    return parsed(_Totals, {}, path)


def _weights(detail: _Detail) -> list[float]:
    if any(isinstance(output, str) for output in detail.outputs):
        return []
    return detail.weights or [output[0] for output in detail.outputs if isinstance(output, tuple)]


def _result(detail: _Detail, verdict: bool | None) -> dict[str, Any]:
    options = detail.choices or []
    golds = [detail.gold_index] if isinstance(detail.gold_index, int) else detail.gold_index or []
    gold = golds[0] if len(golds) == 1 else None
    weights = _weights(detail)
    written = next((output for output in detail.outputs if isinstance(output, str)), None)
    return {
        # The row's own id is a position after shuffling; only what the task carried along is ours.
        **identity(detail.carried or {}),
        "reply": likeliest(options, weights, gold, verdict) if weights else written,
        "verdict": verdict,
        "question": detail.query,
        "shown": "\n".join([detail.query, *options]),
        "target": option_at(options, gold) or option_at(detail.gold or [], 0),
    }
