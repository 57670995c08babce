"""Spreadsheets as tables of text, with cells as their author sees them."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from evalstrata.core.errors import InputError, suggest
from evalstrata.files.cells import cell_text
from evalstrata.files.grid import HEAD_ROWS, Header
from evalstrata.files.raw import RawTable, SeveralTablesError, check_shape

MAX_SHEET_BYTES = 512 * 2**20
# What calamine, zipfile and openpyxl raise between them for a damaged file.
_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError),
    *(ValueError, LookupError, RuntimeError, SyntaxError),
)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
# Built-in formats 2, 9 and 10 are 0.00, 0% and 0.00%.
_TELLING_STYLE = re.compile(rb'numFmtId="(?:2|9|10)"|formatCode="[^"]*(?:%|00|\.0)')
_PLAIN_FORMAT = re.compile(r"(?:#,##)?(0+)(?:\.(0+))?(%?)(?:_.|\\? )*(?:;.*)?")


def read_sheet(data: bytes, header: Header, sheet: str | None) -> RawTable:
    with _workbook(data) as book:
        name = _choose(book, header, sheet)
        # Calamine knows no merged cells in ODS, whose first bytes name its type.
        found = book.get_sheet_by_name(name, load_merged_cells=b"opendocument" not in data[:100])
        grid: list[list[Any]] = found.to_python(skip_empty_area=False, preserve_errors=True)
        for (row, column), text in _formatted_numbers(data, name):
            grid[row][column] = text
        # A cell merged downwards speaks for each of its rows.
        for (top, left), (bottom, _) in found.merged_cell_ranges or []:
            for cells in grid[top + 1 : bottom + 1]:
                if left < len(cells) and any(cell != "" for cell in cells):
                    cells[left] = grid[top][left]
    columns = list(zip(*grid, strict=True))
    texts = [pa.array([_text(cell) for cell in column], pa.string()) for column in columns]
    head = [[_text(cell) for cell in cells] for cells in grid[:HEAD_ROWS]]
    raw, names = header.table(head, texts, np.arange(1, len(grid) + 1), [])
    dates = {
        name: [
            row for row, cell in enumerate(column, 1) if isinstance(cell, date | time | timedelta)
        ]
        for name, column in zip(names, columns, strict=True)
    }
    return replace(raw, dates={name: rows for name, rows in dates.items() if rows})


@contextmanager
def _workbook(data: bytes) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(data)
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            yield book
    except _DAMAGE as error:
        raise InputError(
            f"cannot be opened as a spreadsheet ({error}). Save it again as .xlsx, "
            "with no password."
        ) from error


def _check_size(data: bytes) -> None:
    """Calamine holds the whole rectangle out to the farthest cell, so measure that first."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_SHEET_BYTES:
            raise InputError(
                f"unpacks to over {MAX_SHEET_BYTES >> 20} MB, the limit for a spreadsheet. "
                "Save it as CSV UTF-8."
            )
        for part in (name for name in archive.namelist() if "worksheets/" in name):
            letters, rows = set(), 0
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                letters.add(cell[1])
                rows = max(rows, int(cell[2]))
            widths = (sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in letters)
            check_shape(rows, max(widths, default=0))


def _heads(book: CalamineWorkbook) -> dict[str, list[list[str | None]]]:
    names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    heads = {name: sheet.to_python(nrows=HEAD_ROWS) for name, sheet in sheets.items()}
    return {name: [[_text(c) for c in row] for row in rows] for name, rows in heads.items() if rows}


def _choose(book: CalamineWorkbook, header: Header, sheet: str | None) -> str:
    if sheet is not None:
        if sheet not in book.sheet_names:
            raise InputError(f"has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        return sheet
    heads = _heads(book) if len(book.sheet_names) > 1 else {}
    names = [name for name, head in heads.items() if any(header.hits(head))] or list(heads)
    if len(names) > 1:
        raise SeveralTablesError("sheets with data", "sheet", names)
    return (names or book.sheet_names)[0]


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n") or None
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return format(_decimal(cell), "f")
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _decimal(number: float) -> Decimal:
    # Excel shows 15 digits, which hides the noise in 0.1 + 0.2.
    return Decimal(int(number) if number % 1 == 0 and abs(number) < 2**53 else f"{number:.15g}")


def _formatted_numbers(data: bytes, sheet: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Numbers shown as `35%`, `0042` or `2.50`. Calamine drops formats; openpyxl is slow."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(BytesIO(data)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not _TELLING_STYLE.search(styles):
        return
    import openpyxl

    cells = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True)[sheet]
    cells.reset_dimensions()
    for cell in (cell for row in cells.iter_rows() for cell in row):
        if type(cell.value) in (int, float) and (
            form := _PLAIN_FORMAT.fullmatch(cell.number_format)
        ):
            yield (cell.row - 1, cell.column - 1), _shown(cell.value, *form.groups(""))


def _shown(value: float, whole_zeros: str, decimal_zeros: str, percent: str) -> str:
    """Pad as the format does, but never round a digit away."""
    number = (_decimal(value) * (100 if percent else 1)).normalize()
    whole, _, decimals = format(abs(number), "f").partition(".")
    digits = f"{whole.zfill(len(whole_zeros))}.{decimals.ljust(len(decimal_zeros), '0')}"
    return "-" * (number < 0) + digits.removesuffix(".") + percent
