"""JSON and JSON Lines files as tables of text."""

import json
import re
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import mask
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.threads import in_threads
from evalstrata.files.grid import HEAD_ROWS
from evalstrata.files.json_scan import ARRAY, LONE_SURROGATE, MAX_DEPTH, NULL, OBJECT, TOO_DEEP
from evalstrata.files.nested import Members, members, members_between
from evalstrata.files.raw import (
    BadRow,
    RawTable,
    SeveralTablesError,
    check_record_sizes,
    check_shape,
    column_key,
)

KEY_COLUMN = "$key"
_BLOCK = 16 * 2**20
# In one document, only a comma or a closing bracket can follow an object.
_NEXT_RECORD = re.compile(rb"\}[ \t]*[\r\n]\s*[^\s,\]}]")
_FAULTS = {
    LONE_SURROGATE: r"holds half of a character (a lone \ud800-\udfff escape). Remove or mend it.",
    TOO_DEEP: f"nested past the limit of {MAX_DEPTH} levels. Flatten it.",
}


def read_records(
    data: bytes, expect: Collection[str], under: str | None, *, lines: bool
) -> RawTable:
    """Read one JSON document or one record a line, whichever the text is.

    `lines` says which the file's name promises, and settles text that could be either.
    """
    is_array = re.match(rb"\s*\[", data)
    if under is None and not is_array and (lines or not data.strip() or _NEXT_RECORD.search(data)):
        return _read_lines(data)
    document, text = whole_document(data), pa.array([data], pa.large_string())
    for key in under.split(".") if under else []:
        text = _member(document, key)
        document = members(text)
    if document.containers[0] == ARRAY:
        texts, keys = pc.fill_null(document.values, "null"), None
    else:
        texts, keys = _nested_records(text, document, {column_key(name) for name in expect})
    rows = np.arange(1, len(texts) + 1)
    check_record_sizes(pc.binary_length(texts).to_numpy(), rows)
    found = _table(members(texts), rows, {})
    if keys is None:
        return found
    table = found.table.append_column(KEY_COLUMN, keys.take(found.rows - 1))
    return RawTable(table, found.rows, found.bad_rows)


def whole_document(data: bytes) -> Members:
    """The members of a file's one array or object."""
    document = members_between(np.frombuffer(data, np.uint8), np.array([0, len(data)]))
    if document.faults[0]:
        raise InputError(fault_reason(document.faults[0], data))
    return document


def fault_reason(fault: int, text: bytes) -> str:
    if fault in _FAULTS:
        return _FAULTS[fault]
    try:
        json.loads(text.decode().rstrip(), parse_int=str)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if b"\n" in text.strip() else ""
        return f"not valid JSON ({error.msg}: {line}column {error.colno}). Mend it there."
    return 'not a JSON object. Write each record like {"prompt": "…"}.'


def line_blocks(data: bytes) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Runs of lines, as their bounds and numbers. U+2028 and its kind end no line."""
    newline = b"\n" if b"\n" in data else b"\r"
    start, row = 0, 1
    while start < len(data):
        end = data.find(newline, start + _BLOCK) + 1 or len(data)
        block = np.frombuffer(data, np.uint8, end - start - 1, start)
        bounds = np.concatenate([[start], np.flatnonzero(block == ord(newline)) + start + 1, [end]])
        rows = np.arange(row, row + len(bounds) - 1)
        check_record_sizes(np.diff(bounds), rows)
        yield bounds, rows
        start, row = end, row + len(rows)


def _read_lines(data: bytes) -> RawTable:
    def read_block(block: tuple[NDArray[np.int64], NDArray[np.int64]]) -> RawTable:
        bounds, rows = block
        found = members_between(np.frombuffer(data, np.uint8), bounds)
        unread = np.flatnonzero(found.faults)
        return _table(found, rows, {n: data[bounds[n] : bounds[n + 1]] for n in unread.tolist()})

    parts = in_threads(read_block, line_blocks(data))
    rows = np.concatenate([np.empty(0, np.int64), *(part.rows for part in parts)])
    tables = [part.table for part in parts if len(part.rows)]
    check_shape(len(rows), len({name for table in tables for name in table.column_names}))
    table = pa.concat_tables(tables, promote_options="default") if tables else pa.table({})
    return RawTable(table, rows, [bad for part in parts for bad in part.bad_rows])


def _table(found: Members, rows: NDArray[np.int64], lines: dict[int, bytes]) -> RawTable:
    columns, repeats = found.columns()
    sound = (found.containers == OBJECT) & ~repeats & (np.diff(found.offsets) > 0)
    bad_rows = []
    for n in np.flatnonzero(~sound).tolist():
        if repeats[n]:
            reason = "has one field twice. Remove one."
        elif found.containers[n] == OBJECT:
            reason = "has no fields. Remove it."
        elif (line := lines.get(n, b"[]")).decode().strip():
            reason = fault_reason(found.faults[n], line)
        else:
            continue
        bad_rows.append(BadRow(int(rows[n]), reason))
    table = pa.table(columns)
    return RawTable(
        table if sound.all() or not columns else table.filter(sound), rows[sound], bad_rows
    )


def _member(document: Members, key: str) -> pa.Array:
    keys = document.keys.to_pylist() if document.containers[0] == OBJECT else []
    if key not in keys or document.kinds[keys.index(key)] < ARRAY:
        others = (name for name in keys if name != key)
        raise InputError(f"has no records under {key!r}. {suggest(key, others)}")
    return document.values.slice(keys.index(key), 1)


def _nested_records(
    text: pa.Array, document: Members, expect: set[str]
) -> tuple[pa.Array, pa.Array | None]:
    """Find the records inside an object: its one list of objects, or objects keyed by name."""
    names = document.keys.to_pylist()
    lists = {
        names[n]: pc.fill_null(members(document.values.slice(n, 1)).values, "null")
        for n in np.flatnonzero(_hold_objects(document)).tolist()
    }
    fitting = {
        name: texts
        for name, texts in lists.items()
        if expect & set(map(column_key, members(texts[:HEAD_ROWS]).keys.to_pylist()))
    }
    if not fitting and _are_records(document, expect)[0]:
        if len(names) > 1 and (document.kinds >= ARRAY).all():
            raise InputError(
                "holds a list or object per field. Write one object per record instead "
                "(in pandas: orient='records')."
            )
        return text, None
    if len(lists := fitting or lists) > 1:
        raise SeveralTablesError("lists of records", "records", list(lists))
    return (lists.popitem()[1], None) if lists else _keyed_records(document, expect)


def _keyed_records(level: Members, expect: set[str]) -> tuple[pa.Array, pa.Array]:
    texts, paths = [], []
    keys = level.keys.cast(pa.string())
    while len(keys):
        inner = members(level.values)
        is_branch = (level.kinds == OBJECT) & ~_are_records(inner, expect)
        is_branch |= _hold_objects(level)
        is_record = (level.kinds == OBJECT) & ~is_branch
        texts.append(level.values.filter(is_record))
        paths.append(keys.filter(is_record))
        level = members(level.values.filter(is_branch))
        above = keys.filter(is_branch).take(level.parents)
        keys = pc.binary_join_element_wise(above, level.keys.cast(pa.string()), "/")
        keys = pc.utf8_rtrim(keys, "/")
    return pa.concat_arrays(texts), pa.concat_arrays(paths)


def _hold_objects(found: Members) -> NDArray[np.bool_]:
    return (found.kinds == ARRAY) & mask(pc.starts_with(found.values, "[{"))


def _are_records(found: Members, expect: set[str]) -> NDArray[np.bool_]:
    """An object is a record if it has an expected field, or holds no lists or maps of records."""

    def any_member(picked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.bincount(found.parents[picked], minlength=len(found.faults)) > 0

    keys = found.keys.dictionary_encode()
    wanted = np.array([column_key(key) in expect for key in keys.dictionary.to_pylist()], bool)
    is_list = _hold_objects(found)
    named = wanted[keys.indices.to_numpy()] & ~is_list
    plain = (found.kinds != OBJECT) & (found.kinds != NULL)
    empty = np.diff(found.offsets) == 0
    return any_member(named) | (any_member(plain) & ~any_member(is_list)) | empty
