"""A first look at a stranger's file: its tables, its header or lack of one, and its values."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.files.grid import MOST_TITLE_ROWS
from evalstrata.files.nested import members
from evalstrata.files.raw import SeveralTablesError, format_suffix
from evalstrata.files.tables import DELIMITED, SHEETS, RawTable, read_table
from evalstrata.ingest.keys import letter_bits
from evalstrata.ingest.vocabulary import NAMES, named

Params = dict[str, Any]

_SAMPLE_ROWS = 2_000
_EXPECT = [name for field in ("prompt", "answer") for name in NAMES[field] if name != "q"]
# A question, a sentence, a number or a formula is no column's name.
_NO_NAME = re.compile(r"(?s).{60,}|.{8,}[?？。.]\s*|[-+$]?\d[\d.,/%]*|.*\d\s*[-+*/=×÷]\s*\d.*")


class Found(NamedTuple):
    """One table of a file, and the source's options that read it."""

    options: dict[str, Any]
    raw: RawTable


class Sample:
    """Up to 2,000 rows from all over a table. The fields of objects are columns too."""

    def __init__(self, table: pa.Table) -> None:
        rows = self.rows(len(table))
        self.size = len(rows)
        self.objects: dict[str, list[str]] = {}
        self.cells: dict[str, list[str | None]] = {}
        for name in table.column_names:
            self._add(name, table[name].take(rows).combine_chunks(), depth=2)

    @staticmethod
    def rows(size: int) -> np.ndarray:
        return np.unique(np.linspace(0, size - 1, _SAMPLE_ROWS).astype(int))

    def _add(self, path: str, column: pa.Array, depth: int) -> None:
        cells = [(cell or "").strip() or None for cell in column.to_pylist()]
        if not any(cells):
            return
        self.cells[path] = cells
        if depth and self.share(path, r'\{".*\}') == 1:
            inner, _ = members(column).columns()
            self.objects[path] = [f"{path}.{key}" for key in inner]
            for key, values in inner.items():
                self._add(f"{path}.{key}", values, depth - 1)

    def values(self, path: str) -> list[str]:
        return [cell for cell in self.cells[path] if cell]

    def share(self, path: str, pattern: str) -> float:
        """Of a column's filled cells, the share that match a pattern whole."""
        matches = re.compile(pattern, re.DOTALL).fullmatch
        return float(np.mean([bool(matches(value)) for value in self.values(path)]))

    def filled(self, path: str) -> float:
        return len(self.values(path)) / self.size

    def variety(self, path: str) -> float:
        return len(set(self.values(path))) / len(self.values(path))

    def length(self, path: str) -> float:
        """The usual length in UTF-8 bytes, which weighs English and Chinese about alike."""
        return median(len(value.encode()) for value in self.values(path))

    def holds_letters(self, path: str, options: int = 10) -> bool:
        letters = [0 < letter_bits(value) < 1 << options for value in self.values(path)]
        return sum(letters) >= 0.8 * len(letters)


def take(free: list[str], *columns: str) -> Any:
    """Strike columns from those still `free`, and name them as params do."""
    free[:] = [path for path in free if path not in columns]
    return columns[0] if len(columns) == 1 else list(columns)


def find_tables(path: Path, encoding: str) -> Iterator[Found]:
    """Each sheet or list of records in a file. `encoding` is for CSV and TSV: JSON is UTF-8."""
    declared = encoding != "utf-8" and format_suffix(path) in DELIMITED
    options = {"encoding": encoding} if declared else {}
    try:
        yield _find_table(path, options)
    except InputError as error:
        if not isinstance(several := error.__cause__, SeveralTablesError):
            raise
        yield from (_find_table(path, {several.option: name}) for name in several.names)


def _find_table(path: Path, options: dict[str, Any]) -> Found:
    raw = read_table(path, expect=_EXPECT, **options)
    if format_suffix(path) not in (*DELIMITED, *SHEETS):
        return Found(options, raw)
    near_top = raw.title_rows <= MOST_TITLE_ROWS
    if near_top and named("prompt", raw.table.column_names) and not _is_item(raw, most=1):
        return Found(options, raw)
    if raw.title_rows:
        raw = read_table(path, **options)
    if not _is_item(raw, most=0):
        return Found(options, raw)
    return Found(options | {"header": False}, read_table(path, header=False, **options))


def _is_item(raw: RawTable, *, most: int) -> bool:
    """Whether the row taken for the header has over `most` cells that look like an item's."""
    names = raw.table.column_names
    signs = sum(
        bool(_NO_NAME.fullmatch(name)) and name != str(place) for place, name in enumerate(names, 1)
    )
    if not len(raw.rows):
        return signs > 0
    sample = Sample(raw.table.slice(0, 100))
    keys = [name for name in names if name in sample.cells and 0 < letter_bits(name) < 1 << 10]
    signs += 2 * sum(sample.holds_letters(name) for name in keys)
    return signs > most


def guess_by_values(sample: Sample, columns: list[str]) -> dict[str, list[str]]:
    """Where names say nothing: the question, then any options, then the key."""
    worded = [name for name in columns if sample.share(name, r"[\w.#/-]{1,40}(?<![一-鿿])") < 0.5]
    varied = [name for name in worded if sample.variety(name) > 0.5 and sample.length(name) >= 12]
    prompt = varied[0] if varied else max(columns, key=sample.length)
    guess, after = {"prompt": [prompt]}, columns[columns.index(prompt) + 1 :]
    for count in range(min(len(after) - 1, len(OPTION_LETTERS)), 1, -1):
        key = after[count]
        is_index = count <= 9 and sample.share(key, f"[0-{count}]") == 1
        if sample.holds_letters(key, count) or is_index:
            return guess | {"choices": after[:count], "answer": [key]}
    if len(after) > 1 and sample.share(after[0], r"\[.*\]") > 0.8:
        return guess | {"choices": after[:1], "answer": after[1:2]}
    return guess | {"answer": after[:1]}
