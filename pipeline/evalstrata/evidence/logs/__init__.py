"""Reading results: plain tables, and the logs of lm-eval, Inspect and Lighteval."""

import re
from collections.abc import Iterable
from glob import escape
from pathlib import Path

from evalstrata.core.errors import InputError
from evalstrata.evidence.logs import inspect_ai, lighteval, lm_eval
from evalstrata.evidence.logs.plain import COLUMNS, read_plain
from evalstrata.evidence.runs import Reading, Run
from evalstrata.files.folders import files_in
from evalstrata.files.raw import format_suffix, read_content
from evalstrata.files.tables import SUFFIXES, naming, read_table

_EXPECTED = [name for part in ("id", "model", "reply", "verdict") for name in COLUMNS[part]]
# Inside a JSON string the closing quote would be escaped, so no reply can pass for a key.
_KEY = re.compile(rb'"(doc|filtered_resps|eval|plan|config_general|n-shot)"\s*:')
_LOG_SUFFIXES = (*(suffix for suffix in SUFFIXES if suffix != ".txt"), ".eval")


def read_results(paths: Iterable[Path], reading: Reading | None = None) -> list[Run]:
    """The runs in these files and folders. A file's form is told from its content."""
    files = dict.fromkeys(file for path in paths for file in _result_files(Path(path)))
    return [run for file in files for run in _read(file, reading or Reading())]


def _result_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return _logs_behind(path) or [path]
    found = [file for file in files_in(path) if format_suffix(file) in _LOG_SUFFIXES]
    if not found:
        raise InputError("this folder holds no results. Check the path.", file=path)
    return [log for file in found for log in _result_files(file)]


def _logs_behind(path: Path) -> list[Path]:
    """A harness's `results_<time>.json` holds only totals; the results are in files beside it."""
    if not path.match("results_????-??-??T*.json"):
        return []
    stamp = escape(path.stem.removeprefix("results_"))
    logs = list(path.parent.glob(f"samples_*_{stamp}.jsonl*"))
    for folder in path.parents:
        if folder.name == "results":
            details = folder.with_name("details") / path.parent.relative_to(folder)
            logs += details.glob(f"{stamp}/details_*.parquet")
    return sorted(logs)


def _read(path: Path, reading: Reading) -> list[Run]:
    suffix = format_suffix(path)
    if suffix == ".eval":
        return [inspect_ai.read_archive(path, reading)]
    if suffix == ".parquet" and (details := lighteval.details_in(path)) is not None:
        return [lighteval.read_details(details, path, reading)]
    if suffix in (".json", ".jsonl"):
        with naming(path):
            keys = {*_KEY.findall(read_content(path, reading.encoding).data)}
        if keys >= {b"doc", b"filtered_resps"}:
            return [lm_eval.read_samples(path, reading)]
        if keys >= {b"eval", b"plan"}:
            return [inspect_ai.read_log(path, reading)]
        if b"config_general" in keys or b"n-shot" in keys:
            raise InputError(
                "this holds a harness's totals only, and its samples are not beside it. Run "
                "lm-eval with --log_samples, or Lighteval with --save-details.",
                file=path,
            )
    table = read_table(path, expect=_EXPECTED, encoding=reading.encoding)
    return read_plain(table, path, reading)
