"""CSV and TSV files as tables of text."""

import csv
import re
from dataclasses import replace
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalstrata.core.errors import InputError
from evalstrata.files.grid import HEAD_ROWS, Header, usual_count
from evalstrata.files.raw import MAX_RECORD_BYTES, BadRow, RawTable, check_shape

_SEPARATORS = ",\t;|"
_HEAD_BYTES = 2**20


def read_delimited(
    data: bytes, header: Header, *, usual: str, separator: str | None, quoting: bool | None
) -> RawTable:
    """Read a file whose name suggests the separator `usual`. Line ends become LF, also in cells."""
    if b"\0" in data:
        raise InputError("is not text, or is UTF-16 with no byte-order mark. Save it as UTF-8.")
    data = _with_plain_line_ends(data)
    # Excel reads this line and does not show it.
    if declared := re.match(rb"sep=([ -~\t])\r?\n", data):
        separator, data = separator or declared[1].decode(), data[declared.end() :]
    start = data[:_HEAD_BYTES].decode(errors="ignore").replace("\r\n", "\n")
    separator = separator or _separator(start, header, usual)
    if separator != "\t" and quoting is not False and _is_spaced(start, header, separator):
        data = _without_spaces(data, separator)
        start = data[:_HEAD_BYTES].decode(errors="ignore")
    if quoting is None and separator == "\t":
        quoting = _is_quoted_tsv(data)
    elif quoting is not False:
        quoting = True
        _check_quotes(data, separator)
    head = _head(start, separator, quoting)
    if at := header.locate(head):
        width = len(head[at - 1])
    else:
        width = len(header.names) if header.names else usual_count([len(row) for row in head])
    raw, _ = header.table(head, *_parse(data, separator, quoting, width))
    return replace(raw, warnings=_merged_lines(raw) if quoting and separator == "\t" else [])


def _with_plain_line_ends(data: bytes) -> bytes:
    """A stray CR among LFs is part of a cell. It hides as NUL, since parsers end a row at it."""
    if b"\r" not in data or not _matches(data, r"\r(?:[^\n]|\z)"):
        return data
    data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    return data.replace(b"\r", b"\n" if data.count(b"\r") > data.count(b"\n") else b"\0")


def _reader(text: str, separator: str, quoting: bool, *, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    style: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    return csv.reader(StringIO(text, newline=""), delimiter=separator, quoting=style, strict=strict)


def _head(text: str, separator: str, quoting: bool) -> list[list[str]]:
    return list(islice(_reader(text, separator, quoting), HEAD_ROWS))


def _separator(start: str, header: Header, usual: str) -> str:
    """The separator that shows the expected names, or else gives the most rows of one width."""

    def merit(separator: str) -> tuple[int, int, bool]:
        head = _head(start, separator, quoting=separator != "\t")
        widths = [len(row) for row in head]
        width = usual_count(widths)
        even = widths.count(width) if width > 1 else 0
        # Questions written one a line have commas too, but not as many in each.
        if usual == "\t" and separator != usual and even < sum(map(bool, widths)):
            even = -1
        return max(header.hits(head), default=0), even, separator == usual

    return max(_SEPARATORS, key=merit)


def _is_spaced(start: str, header: Header, separator: str) -> bool:
    """Whether the header was typed as `a, b, c`."""
    head = _head(start, separator, quoting=True)
    names = head[at - 1][1:] if (at := header.locate(head)) else []
    return bool(names) and all(name.startswith(" ") for name in names)


def _without_spaces(data: bytes, separator: str) -> bytes:
    """Arrow would keep the space, and take a quote after it for text."""
    cell_or_gap = rb'(?<![^%s\n ])("(?:[^"]|"")*+")|(%s) +' % ((re.escape(separator).encode(),) * 2)
    return re.sub(cell_or_gap, rb"\1\2", data)


def _matches(data: bytes, pattern: str) -> bool:
    bounds = pa.py_buffer(np.array([0, len(data)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(data)])
    return pc.match_substring_regex(whole, pattern)[0].as_py()


def _quotes_close(data: bytes, separator: str, *, within_lines: bool = False) -> bool:
    """Whether each cell that opens with a quote ends with one (RFC 4180)."""
    ends = rf"\x{ord(separator):02x}\r\n"
    inside = r'[^"\n]' if within_lines else '[^"]'
    cell = rf'(?:"(?:{inside}|"")*"|[^"{ends}][^{ends}]*|)'
    return b'"' not in data or _matches(data, rf"\A{cell}(?:[{ends}]{cell})*\z")


def _is_quoted_tsv(data: bytes) -> bool:
    """Spreadsheets quote cells in TSV, and most other programs do not."""
    if _quotes_close(data, "\t", within_lines=True):
        return True
    # A cell that truly spans lines leaves those lines short of tabs.
    tabs = {line.count(b"\t") for line in data.split(b"\n") if line.strip()}
    return len(tabs) > 1 and _quotes_close(data, "\t")


def _check_quotes(data: bytes, separator: str) -> None:
    if _quotes_close(data, separator):
        return
    reader, line = _reader(data.decode(), separator, quoting=True, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"a cell in the row at line {line} opens with a quote and does not end with one, so "
            'rows cannot be told apart. Write quotes inside a quoted cell twice (""), or, if '
            "quotes are plain text in this source, set `quoting: false`."
        ) from error


def _parse(
    data: bytes, separator: str, quoting: bool, width: int
) -> tuple[list[pa.Array], Any, list[BadRow]]:
    check_shape(data.count(b"\n"), width)
    names, skipped, bad_rows = [str(n) for n in range(width)], [], []

    def set_aside(row: Any) -> str:
        skipped.append(row.number)
        if row.text.replace(separator, "").strip():
            reason = (
                f"has {row.actual_columns} cells where {width} are expected. Put quotes around a "
                f"cell that holds {separator!r}, and give every row the same number of cells."
            )
            bad_rows.append(BadRow(row.number, reason))
        return "skip"

    def read(*, careful: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=not careful, block_size=MAX_RECORD_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoting else False,
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if careful else None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    try:
        try:
            table = read(careful=False)
        except pa.ArrowInvalid:
            # Arrow numbers bad rows only on one thread.
            table = read(careful=True)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"cannot be read as a table whose rows are under {MAX_RECORD_BYTES >> 20} MB each, "
            f"which is the limit ({error})."
        ) from error
    rows = np.delete(np.arange(1, len(table) + len(skipped) + 1), np.array(skipped, int) - 1)
    columns = table.columns
    if b"\r" in data and b'"' in data:
        columns = [_without_crlf(column) for column in columns]
    if b"\0" in data:
        columns = [pc.replace_substring(column, "\0", "\r") for column in columns]
    return columns, rows, bad_rows


def _without_crlf(column: pa.ChunkedArray) -> pa.ChunkedArray:
    # Looking through the buffers is far quicker than looking cell by cell.
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks)
    found = any((buffer == ord("\r")).any() for buffer in buffers)
    return pc.replace_substring(column, "\r\n", "\n") if found else column


def _merged_lines(raw: RawTable) -> list[str]:
    pattern = r"\n" if raw.table.num_columns == 1 else r"(?s)\t.*\n|\n.*\t"
    rows = [
        int(raw.rows[index])
        for column in raw.table.columns
        if (index := pc.index(pc.match_substring_regex(column, pattern), True).as_py()) >= 0
    ]
    return [
        f"quotes join several lines into row {row}. If they are plain text, set `quoting: false`."
        for row in sorted(rows)[:1]
    ]
