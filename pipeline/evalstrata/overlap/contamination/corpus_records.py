"""The text of corpus records: named fields, or the turns of a chat."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.errors import listed
from evalstrata.overlap.contamination.json_field import field_of_lines

NOT_UTF8 = "not UTF-8 text. Convert the file to UTF-8, or take it out of the corpus."
_CHAT_FIELDS = ("messages", "conversations", "conversation")
# These name a speaker or a kind of content, and would interrupt what was said.
_LABELS = ("role", "from", "type")
_PROSE = re.compile(r"\w\s+\w|[^\x00-\x7f]{4}")


class BadRecord(Exception):
    """A record that cannot be checked. `row` counts from 0 within its batch."""

    def __init__(self, problem: str, row: int | None = None) -> None:
        self.problem, self.row = problem, row


def from_lines(block: bytes, lines: int, fields: Sequence[str]) -> pa.Array:
    """A text for each line of JSON, so that a text's place is its line."""
    columns = [field_of_lines(block, lines, field) for field in fields]
    if all(column is not None for column in columns):
        return _joined(columns)
    records = (_parse(line, row) for row, line in enumerate(block.split(b"\n")[:-1]))
    return from_objects(records, fields)


def from_document(document: bytes, fields: Sequence[str]) -> pa.Array:
    content = _parse(document, None)
    return from_objects(content if isinstance(content, list) else [content], fields)


def columns_to_read(columns: Sequence[str], fields: Sequence[str]) -> list[str]:
    wanted = [name for name in dict.fromkeys([*fields, *_CHAT_FIELDS]) if name in columns]
    if not wanted:
        raise BadRecord(_no_field(columns, fields))
    return wanted


def from_columns(records: pa.RecordBatch, fields: Sequence[str]) -> pa.Array:
    records.validate(full=True)
    if _is_plain(records, fields):
        return _joined([records[name] for name in fields])
    return from_objects(records.to_pylist(), fields)


def _is_plain(table: pa.RecordBatch, fields: Sequence[str]) -> bool:
    """Whether every record has text in every field, so that none needs a closer look."""
    return all(
        name in table.schema.names
        and table[name].type in (pa.string(), pa.large_string())
        and not table[name].null_count
        and pc.min(pc.binary_length(table[name])).as_py()
        for name in fields
    )


def _joined(columns: Sequence[pa.Array]) -> pa.Array:
    newline = pa.scalar("\n", pa.large_string())
    texts = (column.cast(pa.large_string()) for column in columns)
    return reduce(lambda left, right: pc.binary_join_element_wise(left, right, newline), texts)


def _parse(line: bytes, row: int | None) -> Any:
    try:
        text = line.decode("utf-8-sig")
        return json.loads(text, strict=False) if text.strip() else None
    except UnicodeDecodeError:
        raise BadRecord(NOT_UTF8, row) from None
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "too large or too deep"
        raise BadRecord(f"not valid JSON ({reason}). Repair or remove it.", row) from None


def from_objects(records: Iterable[Any], fields: Sequence[str]) -> pa.Array:
    # A lone surrogate, which scraped text is full of, becomes a question mark.
    texts = [
        _text(record, fields, row).encode(errors="replace") for row, record in enumerate(records)
    ]
    return pa.array(texts, pa.large_binary()).view(pa.large_string())


def _text(record: Any, fields: Sequence[str], row: int) -> str:
    if not isinstance(record, dict):
        return "\n".join(_strings(record, row))
    for names in (fields, _CHAT_FIELDS):
        if text := "\n".join(_strings([record.get(name) for name in names], row)):
            return text
    # A record with prose in other fields only would be passed over unread.
    has_field = any(name in record for name in (*fields, *_CHAT_FIELDS))
    if not has_field and any(map(_PROSE.search, _strings(record, row))):
        raise BadRecord(_no_field(list(record), fields), row)
    return ""


def _strings(value: Any, row: int) -> Iterator[str]:
    """Every string in a nested value, in order."""
    waiting = [value]
    while waiting:
        match value := waiting.pop():
            case str() if value:
                yield value
            case bytes():
                try:
                    yield value.decode()
                except UnicodeDecodeError:
                    raise BadRecord(NOT_UTF8, row) from None
            case list() | tuple():
                waiting += reversed(value)
            case dict():
                waiting += [each for key, each in reversed(value.items()) if key not in _LABELS]


def _no_field(present: Sequence[str], fields: Sequence[str]) -> str:
    return (
        f"has no text in {listed(map(repr, fields))}, and is no chat. Its fields are "
        f"{listed(present)}. Name those that hold text in text_field."
    )
