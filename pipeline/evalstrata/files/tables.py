"""The one way in for users' tables, logs and exports."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstrata.core.errors import InputError
from evalstrata.files.cells import column_text
from evalstrata.files.grid import Header
from evalstrata.files.nested import members_between
from evalstrata.files.raw import (
    BadRow,
    RawTable,
    check_record_sizes,
    check_shape,
    check_size,
    column_key,
    find_column,
    format_suffix,
    read_content,
)
from evalstrata.files.records import fault_reason, line_blocks, read_records, whole_document

__all__ = [
    "DELIMITED",
    "SHEETS",
    "SUFFIXES",
    "BadRow",
    "RawTable",
    "column_key",
    "find_column",
    "naming",
    "read_json",
    "read_json_lines",
    "read_table",
]

DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET_ROWS = 512
SUFFIXES = (*_JSON, *DELIMITED, *SHEETS, ".parquet")


def read_table(
    path: Path,
    *,
    expect: Collection[str] = (),
    encoding: str = "utf-8",
    header: bool | int = True,
    columns: Sequence[str] | None = None,
    separator: str | None = None,
    quoting: bool | None = None,
    sheet: str | None = None,
    records: str | None = None,
    name: str | None = None,
) -> RawTable:
    """Read JSONL, JSON, CSV, TSV, a spreadsheet or Parquet, compressed or not, as text.

    `expect` holds names that columns may have. It tells the header from a title, the sheet from its
    neighbours and records from what wraps them. Messages call the file `name`. The other options
    are those of a source in params.
    """
    suffix, finder = format_suffix(path), Header(header, columns, expect)
    with naming(name or path):
        if suffix not in SUFFIXES:
            raise InputError(f"not a known kind of file. Save it as one of: {', '.join(SUFFIXES)}.")
        is_text = suffix in _JSON or suffix in DELIMITED
        data, digest = read_content(path, encoding if is_text else None)
        if suffix in _JSON:
            raw = read_records(data, expect, records, lines=suffix != ".json")
        elif suffix in DELIMITED:
            from evalstrata.files.delimited import read_delimited

            raw = read_delimited(
                data, finder, usual=DELIMITED[suffix], separator=separator, quoting=quoting
            )
        elif suffix in SHEETS:
            from evalstrata.files.sheets import read_sheet

            raw = read_sheet(data, finder, sheet)
        else:
            raw = _read_parquet(data)
        if suffix not in _JSON:
            sizes = (np.array(pc.binary_length(cells).fill_null(0)) for cells in raw.table.columns)
            check_record_sizes(sum(sizes, np.zeros(len(raw.rows), np.int64)), raw.rows)
    return replace(raw, digest=digest)


def read_json(path: Path) -> Any:
    """A file's one array or object, as Python values."""
    with naming(path):
        data = read_content(path, "utf-8").data
        whole_document(data)
        return _loads(data)


def read_json_lines(path: Path) -> list[tuple[int, Any]]:
    """Each line's number and its array or object. Any line that is neither stops the reading."""
    found = []
    with naming(path):
        data = read_content(path, "utf-8").data
        for bounds, rows in line_blocks(data):
            faults = members_between(np.frombuffer(data, np.uint8), bounds).faults
            for row, fault, start, end in zip(
                rows.tolist(), faults, bounds, bounds[1:], strict=False
            ):
                line = data[start:end]
                if not fault:
                    found.append((row, _loads(line)))
                elif line.strip():
                    raise InputError(f"line {row}: {fault_reason(fault, line)}")
    return found


@contextmanager
def naming(file: str | Path) -> Iterator[None]:
    """Put a file's name before whatever is wrong with it."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InputError("there is no such file. Check the path.", file=file) from error
    except InputError as error:
        raise InputError(str(error), file=file) from error


def _loads(text: bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError("holds a number of thousands of digits. Put it in quotes.") from error


def _read_parquet(data: bytes) -> RawTable:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_size(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
        # A dictionary lets a small file repeat a long text, so measure while reading too.
        batches, size = [], 0
        for batch in file.iter_batches(_PARQUET_ROWS):
            check_size(size := size + batch.nbytes)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        texts = pa.table({name: column_text(table[name]) for name in names})
        # The reader takes a damaged page's bytes for text.
        texts.validate(full=True)
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise InputError(
            f"cannot be read as Parquet that holds text ({error}). Export it again."
        ) from error
    return RawTable(texts, np.arange(1, len(texts) + 1))
