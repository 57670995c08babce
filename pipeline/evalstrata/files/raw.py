"""What every reader shares: its result, its limits, and a file's bytes as UTF-8."""

import codecs
import lzma
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import webencodings
from numpy.typing import NDArray

from evalstrata.core.digests import bytes_digest
from evalstrata.core.errors import InputError, listed

MAX_FILE_BYTES = 2000 * 2**20
MAX_RECORD_BYTES = 16 * 2**20
MAX_RATIO = 200
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000

# Arrow's codecs, unlike some others, notice a stream that is cut short.
_CODECS: dict[str, Callable[[bytes], Any]] = {
    ".gz": lambda data: pa.CompressedInputStream(pa.BufferReader(data), "gzip"),
    ".bz2": lambda data: pa.CompressedInputStream(pa.BufferReader(data), "bz2"),
    ".zst": lambda data: pa.CompressedInputStream(pa.BufferReader(data), "zstd"),
    ".xz": lambda data: lzma.open(BytesIO(data)),  # noqa: SIM115
}
_ALWAYS_UNPACKED = 256 * 2**20
_BLOCK = 2**18


class BadRow(NamedTuple):
    row: int
    reason: str


@dataclass(frozen=True)
class RawTable:
    """A file's records as text. Each one is in `table` or in `bad_rows`; empty rows are neither."""

    table: pa.Table
    """Every column is text, as written. Absent cells are null; nested values are JSON."""
    rows: NDArray[np.int64]
    """Each record's line (JSONL), place (JSON, Parquet) or row as a spreadsheet shows it."""
    bad_rows: list[BadRow] = field(default_factory=list)
    digest: str = ""
    """SHA-256 of the bytes that were read."""
    dates: dict[str, list[int]] = field(default_factory=dict)
    """Per column, the rows whose cell a spreadsheet holds as a date or time."""
    warnings: list[str] = field(default_factory=list)
    title_rows: int = 0
    """Rows with text above the header."""
    width: int = 0
    """The cells in each row of a grid, counting the empty columns that `table` leaves out."""


class SeveralTablesError(InputError):
    """A file holds several tables, and a source's `option` must name one of `names`."""

    def __init__(self, what: str, option: str, names: list[str]) -> None:
        super().__init__(
            f"has several {what} ({listed(names)}). Keep one, or for a source name one in its "
            f"params: `{option}: {names[0]}`."
        )
        self.option, self.names = option, names


class Content(NamedTuple):
    data: bytes
    digest: str


def column_key(name: str) -> str:
    """A column's name regardless of case, spacing, hyphens, underscores and character width."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name)).casefold()


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column that has the first of `names` present. An exact spelling is preferred."""
    spelt = list(columns)
    for name in names:
        alike = [column for column in spelt if column_key(column) == column_key(name)]
        if alike:
            return name if name in alike else alike[0]
    return None


def format_suffix(path: Path) -> str:
    """`.csv` for `a.CSV` and for `a.csv.gz`."""
    return _uncompressed(path).suffix.lower()


def file_stem(path: Path) -> str:
    return _uncompressed(path).stem


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _CODECS else path


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns is past the limit of {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Remove stray cells and unused fields, or split the file."
        )


def check_record_sizes(sizes: NDArray[np.integer], rows: NDArray[np.int64]) -> None:
    if (long := np.flatnonzero(sizes > MAX_RECORD_BYTES)).size:
        raise InputError(
            f"row {rows[long[0]]} is past the limit of {MAX_RECORD_BYTES >> 20} MB a record. "
            "Shorten it, or check that each record has a line of its own."
        )


def read_content(path: Path, encoding: str | None) -> Content:
    """Read and decompress a file. With an `encoding`, its text is returned as UTF-8."""
    check_size(path.stat().st_size)
    stored = path.read_bytes()
    with ThreadPoolExecutor(1) as thread:
        digest = thread.submit(bytes_digest, stored)
        data = _unpacked(stored, path.suffix.lower())
        return Content(_as_utf8(data, encoding) if encoding else data, digest.result())


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"past the limit of {MAX_FILE_BYTES >> 20:,} MB a file, uncompressed. Split it up."
        )


def _unpacked(stored: bytes, suffix: str) -> bytes:
    if suffix not in _CODECS:
        return stored
    data = BytesIO()
    try:
        with _CODECS[suffix](stored) as file:
            while data.write(file.read(_BLOCK)):
                check_size(data.tell())
                if data.tell() > max(_ALWAYS_UNPACKED, MAX_RATIO * len(stored)):
                    raise InputError(
                        f"unpacks to over {MAX_RATIO} times its size, which is the limit. "
                        "If the file is sound, store it uncompressed."
                    )
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"not a whole {suffix} file ({error}). Fetch it again.") from error
    return data.getvalue()


def _as_utf8(data: bytes, encoding: str) -> bytes:
    # In blocks, since Python would hold a whole file at four bytes a character for one emoji.
    stream = BytesIO(data)
    try:
        blocks = iter(partial(stream.read, _BLOCK), b"")
        texts, used = webencodings.iter_decode(blocks, encoding, errors="strict")
        if used.name != "utf-8":
            return b"".join(text.encode() for text in texts)
        deque(texts, maxlen=0)
        return data.removeprefix(codecs.BOM_UTF8)
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, gbk or big5.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, stream.tell() - len(error.object) + error.start) + 1
        raise InputError(
            f"line {line} is not {encoding} text. Save the file as UTF-8 (in Excel: CSV UTF-8). "
            "A source may declare its encoding instead: `encoding: gbk` in params.yaml, or "
            "`init --encoding gbk`, for a CSV from Chinese Excel."
        ) from error
