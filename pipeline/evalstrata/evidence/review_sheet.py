"""The review sheet: written for a spreadsheet, filled in by a person, and read back."""

import csv
import re
from collections.abc import Mapping, Sequence
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any, NamedTuple

from evalstrata.core.console import printable
from evalstrata.core.errors import InputError
from evalstrata.evidence.decisions import ACTIONS
from evalstrata.files.tables import find_column, read_table

SUFFIXES = (".xlsx", ".csv")
FILLED_IN = ("action", "new_level", "new_answer", "also_accepted", "reason", "reviewer")
# Every column, with its width in characters.
COLUMNS = {
    "id": 22,
    "finding": 14,
    "suspicion": 10,
    "evidence": 40,
    "question": 60,
    "options": 36,
    "key": 12,
    "level": 9,
    "pass_rate": 10,
    "suggestion": 14,
    **dict.fromkeys(FILLED_IN, 14),
    "reason": 36,
    "errors": 24,
    "solution": 50,
    "in_draft": 9,
    "fingerprint": 28,
}

# Excel holds 32,767 UTF-16 units in a cell.
_CELL_LENGTH = 16_000
# What a spreadsheet would run as a formula, or turn into a number, date or truth value.
_CONVERTED = re.compile(
    r"\s*(?:[=+\-@＝＋－＠]|[$€£¥(.]*\d[^×\n]{0,40}$|\d+$"
    r"|(?:true|false)\s*$|[a-z]{3,9}[ /-]?\d[\d ,/-]*$)",
    re.I,
)
_NOT_XML = re.compile("[\ufffe\uffff]")


class SheetRow(NamedTuple):
    """A row's number as the spreadsheet shows it, and its cells that are not blank."""

    number: int
    cells: dict[str, str]


def sheet_bytes(rows: Sequence[Mapping[str, Any]], levels: Sequence[str], suffix: str) -> bytes:
    """A sheet in which every text stays text. `suffix` is one of SUFFIXES."""
    cells = [[_shown(row.get(name)) for name in COLUMNS] for row in rows]
    return _workbook(cells, levels) if suffix == ".xlsx" else _csv(cells)


def _shown(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = _NOT_XML.sub("\ufffd", printable(value))
    return text if len(text) <= _CELL_LENGTH else text[:_CELL_LENGTH] + "…"


def _csv(rows: list[list[Any]]) -> bytes:
    text = StringIO()
    guarded = (
        [f"'{cell}" if isinstance(cell, str) and _CONVERTED.match(cell) else cell for cell in row]
        for row in rows
    )
    # Quoting keeps a cell whole in a spreadsheet that splits at semicolons too.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([COLUMNS, *guarded])
    # Excel takes a file for UTF-8 only by its byte-order mark.
    return text.getvalue().encode("utf-8-sig")


def _workbook(rows: list[list[Any]], levels: Sequence[str]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book, saved = Workbook(), BytesIO()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "review", "B2"
    wrapped, to_fill = Alignment(vertical="top", wrap_text=True), PatternFill("solid", "FFF8DC")
    for number, row in enumerate([list(COLUMNS), *rows], 1):
        for place, (name, value) in enumerate(zip(COLUMNS, row, strict=True), 1):
            cell = sheet.cell(number, place, value)
            cell.alignment = wrapped
            if not isinstance(value, float):
                # The text format also protects what is typed later, such as 3/8 or 0042.
                cell.data_type, cell.number_format = "s", "@"
            if name in FILLED_IN:
                cell.fill = to_fill
    choices = {"action": ACTIONS, "new_level": levels}
    for place, (name, width) in enumerate(COLUMNS.items(), 1):
        letter = get_column_letter(place)
        sheet.column_dimensions[letter].width = width
        sheet.cell(1, place).font = Font(bold=True)
        if name in choices:
            menu = DataValidation("list", f'"{",".join(choices[name])}"', allow_blank=True)
            menu.add(f"{letter}2:{letter}{len(rows) + 2}")
            sheet.add_data_validation(menu)
    sheet.auto_filter.ref = sheet.dimensions
    book.save(saved)
    return saved.getvalue()


def read_sheet(path: Path, encoding: str) -> list[SheetRow]:
    """The rows in which a reviewer has written more than a name. Only id and action must exist."""
    raw = read_table(path, expect=["item_id", *COLUMNS], encoding=encoding)
    for row, problem in raw.bad_rows[:1]:
        raise InputError(f"{problem} Mend or remove the row.", file=path, row=row)
    present = raw.table.column_names
    names = {name: find_column(present, name) for name in (*FILLED_IN, "fingerprint")}
    names["id"] = find_column(present, "id", "item_id")
    names["action"] = find_column(present, "action", "decision")
    for needed in ("id", "action"):
        if names[needed] is None:
            raise InputError(
                f"there is no column {needed!r}. Start from: evalstrata decide --write-sheet FILE",
                file=path,
            )
    for name in ("new_answer", "also_accepted"):
        for row in raw.dates.get(names[name] or "", [])[:1]:
            problem = "the spreadsheet made this a date. Format the cell as text and type it again."
            raise InputError(problem, file=path, row=row, field=name)
    filled = []
    for number, record in zip(raw.rows.tolist(), raw.table.to_pylist(), strict=True):
        cells = {name: (record.get(theirs) or "").strip() for name, theirs in names.items()}
        cells["id"] = cells["id"].removeprefix("'")
        if any(cells[name] for name in FILLED_IN if name != "reviewer"):
            filled.append(SheetRow(number, {name: text for name, text in cells.items() if text}))
    return filled
