"""From a grid of cells to a table: the header, the title above it, and empty rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import mask
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.files.raw import BadRow, RawTable, column_key

HEAD_ROWS = 50
MOST_TITLE_ROWS = 6
Head = Sequence[Sequence[str | None]]


@dataclass(frozen=True)
class Header:
    """How to find the columns' names."""

    row: bool | int = True
    """True to look for the header, False if there is none, or its row number."""
    names: Sequence[str] | None = None
    """Names for a file with no header."""
    expect: Collection[str] = ()

    def locate(self, head: Head) -> int:
        """The header's row number; 0 if there is none."""
        if self.names is not None or self.row is False:
            return 0
        if self.row is not True:
            if self.row > len(head):
                raise InputError(f"has no row {self.row} to be its header. Correct `header`.")
            return self.row
        # A title fills fewer cells than the rows below it. A header may leave its first one empty.
        filled = [_filled(row) for row in head]
        usual = usual_count(filled)
        if most := max(hits := self.hits(head), default=0):
            full_above = sum(count >= usual for count in filled[: hits.index(most)])
            # Below several full rows, one expected word is somebody's answer.
            if most > 1 or full_above <= (1 if usual > 1 else MOST_TITLE_ROWS):
                return hits.index(most) + 1
        for number, (row, count) in enumerate(zip(head, filled, strict=True), 1):
            if count >= usual or (count == usual - 1 > 1 and not row[0]):
                return number
        return 0

    def hits(self, head: Head) -> list[int]:
        """Per row, how many of the expected names it has."""
        wanted = {column_key(name) for name in self.expect}
        return [len(wanted & {column_key(c) for c in row if c and len(c) < 200}) for row in head]

    def table(
        self, head: Head, columns: list[pa.Array], rows: NDArray[np.int64], bad_rows: list[BadRow]
    ) -> tuple[RawTable, list[str]]:
        """Keep the records below the header. Also gives the name of every column of the grid."""
        at = self.locate(head)
        written = list(head[at - 1] if at else self.names or [])
        if at and at < len(head) and _names_options_below(written, head[at]):
            written = [below or above for above, below in zip_longest(written, head[at])]
            at += 1
        names = self._column_names(written, len(columns))
        blanks = [is_blank(column) for column in columns]
        keep = (rows > at) & ~np.logical_and.reduce([np.ones(len(rows), bool), *blanks])
        bad_rows = [bad for bad in bad_rows if bad.row > at]
        if at and len(columns) > 1:
            repeats = keep & _equal_to(written, columns)
            bad_rows += [
                BadRow(n, "repeats the header. Remove it.") for n in rows[repeats].tolist()
            ]
            keep &= ~repeats
        named = [bool(name and name.strip()) for name in written] + [False] * len(columns)
        table = pa.table(
            {
                name: column
                for name, column, has_name, blank in zip(
                    names, columns, named, blanks, strict=False
                )
                if has_name or not blank[keep].all()
            }
        )
        if table.num_columns and len(keep):
            first = int(keep.argmax())
            table = table.slice(first) if keep[first:].all() else table.filter(keep)
        titles = sum(_filled(row) > 0 for row in head[: max(at - 1, 0)])
        return RawTable(
            table, rows[keep], sorted(bad_rows), title_rows=titles, width=len(columns)
        ), names

    def _column_names(self, written: list[str | None], width: int) -> list[str]:
        wanted = {column_key(name) for name in self.expect}
        names: list[str] = []
        for place, cell in enumerate([*written, *[None] * width][:width], 1):
            name = (cell or "").strip() or str(place)
            if name in names and column_key(name) in wanted:
                raise InputError(f"has two columns named {name!r}. Rename one.")
            while name in names:
                name = f"{name} ({place})"
            names.append(name)
        return names


def usual_count(counts: Sequence[int]) -> int:
    """The commonest count above 0, and the largest of those that tie."""
    tally = Counter(count for count in counts if count)
    return max(tally, key=lambda count: (tally[count], count), default=1)


def is_blank(texts: pa.Array) -> NDArray[np.bool_]:
    """Null, empty, or nothing but white space."""
    blank = pc.or_(pc.utf8_is_space(texts), pc.equal(pc.binary_length(texts), 0))
    return np.array(pc.fill_null(blank, True), bool)


def _names_options_below(header: Sequence[str | None], row: Sequence[str | None]) -> bool:
    """Whether a header's second row puts A, B, C… under one merged heading, and no more."""
    added = [(up, cell.strip()) for up, cell in zip_longest(header, row) if cell and cell != up]
    is_merged = len(added) > 1 and not any(up for up, _ in added[1:])
    return is_merged and [cell for _, cell in added] == list(OPTION_LETTERS[: len(added)])


def _filled(row: Sequence[str | None]) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _equal_to(cells: list[str | None], columns: list[pa.Array]) -> NDArray[np.bool_]:
    same = np.ones(len(columns[0]), bool)
    for cell, column in zip(cells, columns, strict=False):
        if cell and same.any():
            same &= mask(pc.equal(column, cell))
    return same
