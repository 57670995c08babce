"""Cutting a set of items into the slices that scores are reported on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Column, field_values, grouping, whole
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.names import UNKNOWN

OVERALL, ALL = "overall", "all"
FIELDS = ("level", "task_type", "skill", "language", "source")
MOST_VALUES = 1000

_LISTS = {"skill": "skills", "tag": "tags"}

Rows = NDArray[np.int64]


class Slice(NamedTuple):
    field: str
    value: str
    rows: Rows


def cut(items: pa.Table, fields: Sequence[str], levels: Sequence[str] = ()) -> list[Slice]:
    """The whole set, then each value of each field. Levels keep their order; others are sorted.

    An item counts under each of its skills or tags, and under `unknown` if it has no value.
    """
    slices = [Slice(OVERALL, ALL, np.arange(len(items)))]
    for field in dict.fromkeys(name for name in fields if name != OVERALL):
        order = {name: place for place, name in enumerate(levels if field == "level" else ())}
        found = sorted(_by_value(items, field), key=lambda part: part.value)
        slices += sorted(found, key=lambda part: order.get(part.value, len(order)))
    return slices


def codes(column: Column) -> Rows:
    """A number from 0 for each distinct value."""
    encoded = whole(column).dictionary_encode(null_encoding="encode")
    return np.asarray(encoded.indices, np.int64)


def strata(items: pa.Table) -> Rows:
    """A number from 0 for each pair of level and task type."""
    levels, tasks = codes(items["level"]), codes(items["task_type"])
    return np.unique(levels * (tasks.max() + 1) + tasks, return_inverse=True)[1]


def family_codes(items: pa.Table) -> Rows | None:
    """A number for each family, or None where every item stands alone."""
    families = codes(items["family"])
    return families if families.max() + 1 < len(families) else None


def distinct(slices: Sequence[Slice]) -> list[int]:
    """For each slice, the place of the first one with the same items: those are one test."""
    first: dict[bytes, int] = {}
    return [first.setdefault(part.rows.tobytes(), place) for place, part in enumerate(slices)]


def _by_value(items: pa.Table, field: str) -> Iterator[Slice]:
    column = field_values(items, _LISTS.get(field, field))
    if column is None or pa.types.is_map(column.type):
        known = (OVERALL, *FIELDS, "domain", "tag", "split", "contamination_status")
        raise InputError(f"The items have no field {field!r} to slice by. {suggest(field, known)}")
    values, owners = whole(column), np.arange(len(items))
    if pa.types.is_list(values.type):
        listing = pc.list_parent_indices(values).to_numpy()
        bare = np.flatnonzero(np.bincount(listing, minlength=len(items)) == 0)
        values = pa.concat_arrays([values.flatten(), pa.nulls(len(bare), values.type.value_type)])
        owners = np.concatenate([listing, bare])
    encoded = values.cast(pa.string()).fill_null(UNKNOWN).dictionary_encode()
    names = encoded.dictionary.to_pylist()
    if len(names) > MOST_VALUES and field not in FIELDS:
        raise InputError(f"{field!r} has over {MOST_VALUES:,} values. Slice by a coarser field.")
    offsets, order = grouping(encoded.indices.to_numpy(), len(names))
    for name, rows in zip(names, np.split(owners[order], offsets.to_numpy()[1:-1]), strict=True):
        rows.sort(kind="stable")
        yield Slice(field, name, rows[np.diff(rows, prepend=-1) > 0])
