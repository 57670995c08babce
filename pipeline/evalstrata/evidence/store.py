"""Evidence files: JSON Lines under a header line, named by the digest of their bytes.

A file never changes, and the same evidence always gives the same file, so branches merge.
"""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from evalstrata.core.columns import whole
from evalstrata.core.digests import bytes_digest, canonical_json
from evalstrata.core.errors import InputError
from evalstrata.core.formats import refuse_newer_format
from evalstrata.files.atomic import write_bytes
from evalstrata.files.folders import files_in

FORMAT = 1
RUNS, SIGNALS = "runs", "signals"

_TEXT = pa.string()
SCHEMAS = {
    RUNS: pa.schema(
        {
            "id": _TEXT,
            "question": _TEXT,
            "repeat": pa.int64(),
            "reply": _TEXT,
            "verdict": pa.bool_(),
            "key": _TEXT,
            "status": _TEXT,
            "order": _TEXT,
        }
    ),
    SIGNALS: pa.schema(
        {"id": _TEXT, "question": _TEXT, "signal": _TEXT, "value": _TEXT, "reply": _TEXT}
    ),
}
_NAME = re.compile(r".*-([0-9a-f]{16})\.jsonl")
_NOTES = {"readme", "readme.md", "readme.txt", "license", "license.md", "license.txt"}
_LARGEST_BLOCK = 2**31 - 1


class Stored(NamedTuple):
    path: Path
    digest: str
    header: dict[str, Any]
    rows: pd.DataFrame


def write_evidence(folder: Path, kind: str, header: Mapping[str, Any], rows: pd.DataFrame) -> Path:
    """Add a file to the evidence folder. Nulls are left out, and rows are sorted."""
    table = pa.Table.from_pandas(rows, SCHEMAS[kind], preserve_index=False)
    members = map(_members, table.column_names, table.columns)
    joined = pc.binary_join_element_wise(*members, ",", null_handling="skip")
    lines = sorted(f"{{{line}}}" for line in joined.to_pylist())
    data = "\n".join([canonical_json({**header, "format": FORMAT}), *lines, ""]).encode()
    model = re.sub(r"[^a-z0-9]+", "-", header["model"].lower())[-60:].strip("-") or "model"
    path = folder / kind / f"{model}-{bytes_digest(data)[:16]}.jsonl"
    write_bytes(path, data)
    return path


def _members(name: str, values: pa.ChunkedArray) -> pa.Array:
    """A column as `"name":value` texts, with each distinct value encoded once."""
    distinct = whole(values).dictionary_encode()
    encode = json.JSONEncoder(ensure_ascii=False).encode
    texts = [f'"{name}":{encode(value)}' for value in distinct.dictionary.to_pylist()]
    return pa.array(texts, _TEXT).take(distinct.indices)


def read_evidence(folder: Path, kind: str) -> list[Stored]:
    """Every file of a kind. A file that no command wrote, or that was edited, is an error."""
    paths = [path for path in files_in(folder) if path.name.lower() not in _NOTES]
    for path in paths:
        if path.relative_to(folder).parts[0] not in SCHEMAS or not _NAME.fullmatch(path.name):
            raise InputError(
                "only evalstrata writes here, since it ties each result to the question that it "
                "answered. Move this file elsewhere, then run: evalstrata pilot import FILE",
                file=path,
            )
    chosen = (path for path in paths if path.relative_to(folder).parts[0] == kind)
    # A copy in a subfolder is the same evidence.
    return [_read(path, kind) for path in {path.name: path for path in chosen}.values()]


def _read(path: Path, kind: str) -> Stored:
    data = path.read_bytes()
    digest = bytes_digest(data)
    if not path.stem.endswith(digest[:16]):
        raise InputError(
            "this evidence was changed after it was written. Restore it from Git or DVC (with its "
            "line ends as they were), or delete it and import the results again.",
            file=path,
        )
    first, _, body = data.partition(b"\n")
    header = json.loads(first)
    refuse_newer_format(header, FORMAT, path)
    del header["format"]
    table = arrow_json.read_json(
        io.BytesIO(body),
        # One block, as a reply may be longer than any fixed one.
        arrow_json.ReadOptions(block_size=min(len(data), _LARGEST_BLOCK)),
        arrow_json.ParseOptions(SCHEMAS[kind], unexpected_field_behavior="ignore"),
    )
    return Stored(path, digest, header, as_frame(table))


def as_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
