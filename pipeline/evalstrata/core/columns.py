"""Whole-column helpers for item tables."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.threads import THREADS, in_threads

Column: TypeAlias = pa.Array | pa.ChunkedArray
Mask = NDArray[np.bool_]

_WORTH_THREADS = 50_000
_MAPS = ("signals", "difficulty_signals", "extra")


def whole(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def mask(truths: Column) -> Mask:
    """Arrow booleans for numpy, with null as false."""
    return np.array(truths.fill_null(False), bool)


def matches(texts: Column, pattern: str) -> Mask:
    """Which texts hold a match of an RE2 pattern. A null holds none."""

    def search(part: Column) -> Mask:
        return mask(pc.match_substring_regex(part, pattern))

    # Compiling a pattern with Unicode classes takes longer than a small pool's search.
    if texts.null_count == len(texts):
        return np.zeros(len(texts), bool)
    if len(texts) < _WORTH_THREADS:
        return search(texts)
    step = -(-len(texts) // THREADS)
    parts = (texts.slice(start, step) for start in range(0, len(texts), step))
    return np.concatenate(in_threads(search, parts))


def counts(column: Column) -> dict[str, int]:
    """How often each value occurs, by value. Nulls are left out."""
    found = pc.value_counts(column.drop_null()).to_pylist()
    return dict(sorted((entry["values"], entry["counts"]) for entry in found))


def field_values(items: pa.Table, name: str) -> Column | None:
    """A column, or else a signal or unmapped field of that name; None if no item has one."""
    if name in items.column_names:
        return items[name]
    for column in (items[each] for each in _MAPS if each in items.column_names):
        values = pc.map_lookup(column, name, "first")
        if values.null_count < len(values):
            return values
    return None


def has_label(lists: Column, label: str) -> Mask:
    """Which lists hold the label."""
    lists, found = whole(lists), np.zeros(len(lists), bool)
    found[pc.list_parent_indices(lists).to_numpy()[mask(pc.equal(lists.flatten(), label))]] = True
    return found


def with_labels(lists: Column, labels: Mapping[str, Mask]) -> pa.Array:
    """Add each label to the lists that its mask picks, unless it is there already."""
    lists = whole(lists)
    values, owners = [lists.flatten()], [pc.list_parent_indices(lists).to_numpy()]
    for label, picked in labels.items():
        owners.append(np.flatnonzero(picked & ~has_label(lists, label)))
        values.append(pa.repeat(label, len(owners[-1])))
    offsets, order = grouping(np.concatenate(owners), len(lists))
    return pa.ListArray.from_arrays(offsets, pa.concat_arrays(values).take(order))


def grouping(owners: NDArray[np.int64], size: int) -> tuple[pa.Array, NDArray[np.int64]]:
    """List offsets for `size` rows, and the order that puts each entry under its owner."""
    ends = np.cumsum(np.bincount(owners, minlength=size))
    return pa.array(np.concatenate([[0], ends]), pa.int32()), np.argsort(owners, kind="stable")


def places_in_group(groups: NDArray[np.integer]) -> NDArray[np.int64]:
    """Each row's place among the rows of its group, from 0."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places
