"""Whole-column tools for text that may be blank, and for lists of it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Mask, grouping, mask
from evalstrata.core.schemas import TEXT_MAP, TEXTS
from evalstrata.files.grid import is_blank


class Rejections:
    """Why rows are set aside. A row keeps the first reason that it is given."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.reasons: dict[int, str] = {}

    def add(self, rows: Mask, reason: str | Callable[[int], str]) -> None:
        for row in np.flatnonzero(rows).tolist():
            if row not in self.reasons:
                self.reasons[row] = reason if isinstance(reason, str) else reason(row)

    @property
    def kept(self) -> Mask:
        kept = np.ones(self.size, bool)
        kept[list(self.reasons)] = False
        return kept


def shown(column: pa.Array, row: int) -> str:
    """A cell, short enough for a message."""
    text = column[row].as_py()
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def nulls(size: int) -> pa.Array:
    return pa.nulls(size, pa.string())


def present(column: pa.Array) -> Mask:
    return mask(column.is_valid())


def only(column: pa.Array, rows: Mask) -> pa.Array:
    """Null outside `rows`."""
    if rows.all():
        return column
    return column.take(pa.array(np.arange(len(rows)), mask=~rows))


def replaced(column: pa.Array, rows: Mask, values: pa.Array) -> pa.Array:
    """Put `values`, in order, in the places that `rows` picks."""
    if not rows.any():
        return column
    places = np.where(rows, len(column) + np.cumsum(rows) - 1, np.arange(len(rows)))
    return pa.concat_arrays([column, values.cast(column.type)]).take(places)


def filled(texts: pa.Array) -> pa.Array:
    """Null in place of blank text."""
    blank = is_blank(texts)
    return texts if blank.sum() == texts.null_count else only(texts, ~blank)


def trimmed(texts: pa.Array) -> pa.Array:
    return filled(pc.utf8_trim_whitespace(texts))


def per_value(texts: pa.Array, function: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """Call a function once for each distinct text."""
    distinct = texts.dictionary_encode()
    results = [function(text) for text in distinct.dictionary.to_pylist()]
    return pa.array(results, kind).take(distinct.indices)


def lengths(lists: pa.Array) -> NDArray[np.int64]:
    return np.array(pc.list_value_length(lists).fill_null(0), np.int64)


def entries(lists: pa.Array) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.int64]]:
    """Every entry of every list, with its row and its place in that row."""
    sizes = lengths(lists)
    owners = np.repeat(np.arange(len(lists)), sizes)
    return lists.flatten(), owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]


def any_entry(owners: NDArray[np.int64], size: int) -> Mask:
    return np.bincount(owners, minlength=size) > 0


def as_lists(
    values: pa.Array, owners: NDArray[np.int64], size: int, null: Mask | None = None
) -> pa.Array:
    """Put each value in its owner's list. Rows in `null` have no list at all."""
    offsets, order = grouping(owners, size)
    values = values if (owners[1:] >= owners[:-1]).all() else values.take(order)
    absent = None if null is None else pa.array(null)
    return pa.ListArray.from_arrays(offsets, values, TEXTS, mask=absent)


def gathered(columns: Sequence[pa.Array], size: int) -> pa.Array:
    """Per row, one list of all that the columns hold. A column holds texts or lists of texts."""
    parts = [
        entries(column)[:2] if pa.types.is_list(column.type) else (column, np.arange(size))
        for column in columns
    ]
    values = pa.concat_arrays([nulls(0), *(values for values, _ in parts)])
    owners = np.concatenate([np.empty(0, np.int64), *(owners for _, owners in parts)])
    return as_lists(values, owners, size)


def without_blanks(lists: pa.Array) -> pa.Array:
    """Lists of trimmed entries, none of them blank."""
    values, owners, _ = entries(lists)
    values = trimmed(values)
    return as_lists(values.drop_null(), owners[present(values)], len(lists))


def text_map(columns: Mapping[str, pa.Array], size: int) -> pa.Array:
    """Per row, its cells that are not null. Names are sorted, so column order leaves no trace."""
    names = sorted(columns)
    rows = [np.flatnonzero(present(columns[name])) for name in names]
    offsets, order = grouping(np.concatenate([np.empty(0, np.int64), *rows]), size)
    which = np.repeat(np.arange(len(names)), [len(each) for each in rows])
    values = pa.concat_arrays([nulls(0), *(columns[name].drop_null() for name in names)])
    keys = pa.array(names, pa.string()).take(which[order])
    return pa.MapArray.from_arrays(offsets, keys, values.take(order), TEXT_MAP)
