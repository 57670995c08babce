"""Result bundles: one model's judged results, kept under the digest of the release they answer.

A bundle is `<n>.parquet` and then `<n>.json`, which makes it count. Saving other results for a
model adds a higher number, and the highest is the one that is read.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.digests import bytes_digest, table_digest
from evalstrata.core.errors import InputError
from evalstrata.core.formats import refuse_newer_format
from evalstrata.files.atomic import PARTIAL, replacing, write_json

FORMAT = 1
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "question": pa.string(),
        "run": pa.int64(),
        "repeat": pa.int64(),
        "outcome": pa.string(),
        "extracted": pa.string(),
        "reply": pa.large_string(),
        "verdict": pa.bool_(),
        **dict.fromkeys(("status", "key", "order"), pa.string()),
    }
)


class Bundle(NamedTuple):
    """`header` has the model, the release's facts and each run's; `rows` follow SCHEMA."""

    header: dict[str, Any]
    rows: pd.DataFrame


def release_folder(results: Path, digest: str) -> Path:
    # A pulled manifest's digest is text from elsewhere, so it is checked before it names a folder.
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError("The release's digest is damaged. Pull the version again.")
    return results / digest[:16]


def save_bundle(folder: Path, bundle: Bundle) -> Path:
    """Add a bundle, unless it is the model's latest already. The caller holds the lock."""
    model = bundle.header["model"]
    # The hash keeps apart names that differ only in case or punctuation.
    own = (
        folder / f"{re.sub(r'[^A-Za-z0-9_-]+', '-', model)[:48]}-{bytes_digest(model.encode())[:8]}"
    )
    table = pa.Table.from_pandas(bundle.rows, SCHEMA, preserve_index=False)
    header = {"format": FORMAT, **bundle.header, "rows_digest": table_digest(table)}
    latest = _latest(own)
    if latest and _header(latest) == json.loads(json.dumps(header)):
        path = latest
    else:
        path = own / f"{int(latest.stem) + 1 if latest else 1}.json"
    for leftover in own.glob(f".*{PARTIAL}"):
        leftover.unlink()
    with replacing(path.with_suffix(".parquet")) as partial:
        pq.write_table(table.replace_schema_metadata(), partial, compression="zstd")
    write_json(path, header)
    return path


def read_bundles(folder: Path) -> list[Bundle]:
    """The latest bundle of each model saved for one release."""
    latest = (_latest(own) for own in sorted(folder.glob("*/")))
    return [_read(path) for path in latest if path]


def _latest(folder: Path) -> Path | None:
    numbered = (path for path in folder.glob("*.json") if path.stem.isdecimal())
    return max(numbered, key=lambda path: int(path.stem), default=None)


def _header(path: Path) -> dict[str, Any]:
    try:
        header = json.loads(path.read_bytes())
        refuse_newer_format(header, FORMAT, path)
        if not all(isinstance(run["run"], str) for run in header["runs"]):
            raise TypeError
        return header | {name: str(header[name]) for name in ("model", "rows_digest")}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path) from error


def _read(path: Path) -> Bundle:
    header, rows = _header(path), path.with_suffix(".parquet")
    try:
        table = pq.ParquetFile(rows).read()
    except (pa.ArrowException, OSError) as error:
        raise _damaged(rows) from error
    if table_digest(table) != header["rows_digest"]:
        raise _damaged(rows)
    return Bundle(header, table.to_pandas().astype({"verdict": "boolean"}))


def _damaged(path: Path) -> InputError:
    return InputError(
        "this result bundle is damaged or incomplete. Restore it, or remove its .json file and "
        "save the results again.",
        file=path,
    )
