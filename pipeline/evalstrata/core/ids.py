"""Finding items by the ids that people and harnesses write."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Column
from evalstrata.core.errors import InputError, listed


class Resolved(NamedTuple):
    """Per given id: its row, or -1; and whether that is because several sources have it."""

    index: NDArray[np.int64]  # type: ignore[assignment]
    ambiguous: NDArray[np.bool_]


def bare_ids(ids: Column) -> Column:
    """Ids without their `<source>/`."""
    return pc.replace_substring_regex(ids, "^[^/]*/", "", max_replacements=1)


def resolve_ids(given: Column, ids: Column) -> Resolved:
    """Match full ids, and bare ids where only one source has them."""
    given, ids = pc.utf8_trim_whitespace(given.cast(pa.string())), ids.cast(pa.string())
    index = _rows(given, ids)
    ambiguous = np.zeros(len(index), bool)
    if (unmatched := np.flatnonzero(index < 0)).size:
        bare = bare_ids(ids)
        rows = _rows(given.take(unmatched), bare)
        # A row of -1 reads the spare last count, which is 0.
        shared = np.bincount(_rows(bare, bare), minlength=len(bare) + 1)[rows] > 1
        index[unmatched] = np.where(shared, -1, rows)
        ambiguous[unmatched] = shared
    return Resolved(index, ambiguous)


def find_id(given: str, ids: Column) -> int:
    """The row of one item that a user named."""
    found = resolve_ids(pa.array([given]), ids)
    if found.index[0] >= 0:
        return int(found.index[0])
    if found.ambiguous[0]:
        full = ids.filter(pc.equal(bare_ids(ids), given.strip())).to_pylist()
        raise InputError(f"Several sources have the id {given!r}. Name one: {listed(full)}.")
    alike = ids.filter(pc.match_substring(ids, given, ignore_case=True))[:5].to_pylist()
    hint = f"Did you mean {listed(alike)}?" if alike else "Ids are written <source>/<its id>."
    raise InputError(f"There is no item {given!r}. {hint}")


def _rows(values: Column, within: Column) -> NDArray[np.int64]:
    return np.array(pc.index_in(values, value_set=within).fill_null(-1), np.int64)
