"""Stream the text of a piece of corpus: JSON Lines, JSON, Parquet or plain text."""

import codecs
import io
import lzma
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.errors import InputError
from evalstrata.overlap.contamination import corpus_records
from evalstrata.overlap.contamination.corpus import Piece, naming, require_unchanged
from evalstrata.overlap.contamination.corpus_records import BadRecord
from evalstrata.text.tokens import utf8

MAX_RECORD_BYTES = 128 * 2**20
BLOCK_BYTES = 2**20
# Plain text is read in windows that overlap. A piece is a whole number of them, so that they fall
# in the same places however a file is split.
WINDOW_BYTES = 4 * 2**20
OVERLAP_BYTES = 2**18

_CODECS = {
    ".gz": "gzip",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".bz2": "bz2",
    ".lz4": "lz4",
    ".xz": "xz",
}
_NEWLINE = ord("\n")
Digest = Callable[[Any], None]


class Batch(NamedTuple):
    texts: pa.Array
    records: int
    """How many records, or lines of plain text, the next batch starts after this one."""
    is_plain: bool = False

    def span(self, row: int) -> tuple[int, int]:
        """Where a text lies in the batch's bytes."""
        offsets = utf8(self.texts)[1]
        return int(offsets[row]), int(offsets[row + 1])

    def record_at(self, row: int, byte: int) -> int:
        return 1 + (_lines(utf8(self.texts)[0][:byte]) if self.is_plain else row)


def _batch(texts: pa.Array) -> Batch:
    return Batch(texts.cast(pa.large_string()).fill_null(""), len(texts))


def read_piece(piece: Piece, fields: Sequence[str], digest: Digest) -> Iterator[Batch]:
    """Yield a piece's text in order, and give `digest` what was read. Nothing is passed over."""
    done = 0
    with naming(piece.shard.name), _opened(piece) as (stream, suffix):
        read = _READERS.get(suffix, _read_unnamed)
        try:
            for batch in read(stream, piece, fields, digest):
                yield batch
                done += batch.records
        except BadRecord as error:
            # Another piece has the count of the records before this one.
            place = f" (counting from byte {piece.start:,})" if piece.start else ""
            row = None if error.row is None else done + error.row + 1
            raise InputError(error.problem, file=piece.shard.name + place, row=row) from None
        require_unchanged(piece.shard)


@contextmanager
def _opened(piece: Piece) -> Iterator[tuple[Any, str]]:
    """The decompressed stream, and the suffix that names its format."""
    name = PurePosixPath(piece.shard.name.lower())
    codec = _CODECS.get(name.suffix)
    suffix = name.with_suffix("").suffix if codec else name.suffix
    streamed = piece.shard.name.startswith(("http:", "https:")) and suffix != ".parquet"
    with piece.shard.system.open(piece.shard.path, block_size=0 if streamed else 2**23) as file:
        if codec is None:
            yield file, suffix
        else:
            # Arrow's codecs release the GIL, and they notice a stream that is cut short.
            with (
                lzma.open(file) if codec == "xz" else pa.CompressedInputStream(file, codec) as text
            ):
                yield text, suffix


def _read_exactly(stream: Any, size: int) -> bytes:
    data = stream.read(size)
    while len(data) < size and (more := stream.read(size - len(data))):
        data += more
    return data


def _lines(data: Any) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))


def _line_blocks(stream: Any, piece: Piece) -> Iterator[bytes]:
    """Whole lines, a block at a time. A line belongs to the piece in which it starts."""
    at, skipping = max(piece.start - 1, 0), piece.start > 0
    if skipping:
        stream.seek(at)
    pending: list[bytes] = []
    while block := stream.read(BLOCK_BYTES):
        start, at = at, at + len(block)
        first = block.find(b"\n") + 1 if skipping else 0
        last = 0 if piece.stop is None else block.find(b"\n", max(piece.stop - 1 - start, 0)) + 1
        if skipping and not first:
            continue
        skipping, cut = False, last or block.rfind(b"\n") + 1
        if cut:
            if lines := b"".join([*pending, memoryview(block)[first:cut]]):
                yield lines
            pending = []
        if last:
            return
        pending.append(block[cut:])
        _check_size(sum(map(len, pending)))
    if lines := b"".join(pending):
        yield lines + b"\n"


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise BadRecord(
            f"past the limit of {MAX_RECORD_BYTES >> 20} MB for a record or a JSON document. "
            "Write it as JSON Lines, with shorter records.",
            row=0,
        )


def _read_lines(
    stream: Any, piece: Piece, fields: Sequence[str], digest: Digest
) -> Iterator[Batch]:
    for block in _line_blocks(stream, piece):
        digest(block)
        yield _batch(corpus_records.from_lines(block, _lines(block), fields))


def _read_unnamed(
    stream: Any, piece: Piece, fields: Sequence[str], digest: Digest
) -> Iterator[Batch]:
    """Corpora name JSON Lines `.json`, or nothing at all, so here the content decides."""
    head = _read_exactly(stream, BLOCK_BYTES)
    stream = _Resumed(head, stream)
    opening = head.removeprefix(codecs.BOM_UTF8).lstrip()
    first_line, ended, _ = opening.partition(b"\n")
    if opening.startswith(b'{"') and (not ended or first_line.rstrip().endswith(b"}")):
        yield from _read_lines(stream, piece, fields, digest)
    elif ".json" not in PurePosixPath(piece.shard.name.lower()).suffixes:
        yield from _read_plain(stream, piece, fields, digest)
    elif opening.startswith(b"{") and first_line.rstrip().endswith(b"}"):
        yield from _read_lines(stream, piece, fields, digest)
    elif opening:
        document = _read_exactly(stream, MAX_RECORD_BYTES + 1)
        _check_size(len(document))
        digest(document)
        yield _batch(corpus_records.from_document(document, fields))


class _Resumed:
    """A stream with its first bytes put back."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def _read_plain(stream: Any, piece: Piece, _: Sequence[str], digest: Digest) -> Iterator[Batch]:
    if piece.start:
        stream.seek(piece.start)
    at, window = piece.start, b""
    while piece.stop is None or at < piece.stop:
        window += _read_exactly(stream, WINDOW_BYTES + OVERLAP_BYTES - len(window))
        if not window:
            return
        own = memoryview(window)[:WINDOW_BYTES]
        digest(own)
        yield Batch(_plain_text(window, is_first=at == 0), _lines(own), is_plain=True)
        at, window = at + WINDOW_BYTES, window[WINDOW_BYTES:]


def _plain_text(window: bytes, *, is_first: bool) -> pa.Array:
    """Check a window, whose ends may cut a character. Misread text would look clean."""
    data = window if is_first else window.lstrip(bytes(range(0x80, 0xC0)))
    try:
        text = codecs.utf_8_decode(data, "strict", len(window) < WINDOW_BYTES + OVERLAP_BYTES)[0]
        bad = data.find(0)
    except UnicodeDecodeError as error:
        bad = error.start
    if bad >= 0:
        raise BadRecord(corpus_records.NOT_UTF8, row=_lines(data[:bad]))
    return pa.array([text], pa.large_string())


def _read_parquet(
    stream: Any, piece: Piece, fields: Sequence[str], digest: Digest
) -> Iterator[Batch]:
    file = pq.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
    columns = corpus_records.columns_to_read(file.schema_arrow.names, fields)
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        at = group.column(0).data_page_offset
        if at < piece.start or (piece.stop is not None and at >= piece.stop):
            continue
        rows = min(max(BLOCK_BYTES * group.num_rows // max(group.total_byte_size, 1), 1), 4096)
        for records in file.iter_batches(rows, [number], columns, use_threads=False):
            batch = _batch(corpus_records.from_columns(records, fields))
            digest(utf8(batch.texts)[0])
            yield batch


_READERS = {
    ".jsonl": _read_lines,
    ".ndjson": _read_lines,
    ".parquet": _read_parquet,
    ".txt": _read_plain,
}
