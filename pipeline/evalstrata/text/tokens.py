"""The one tokeniser: words, single CJK characters, numbers, and signs.

Case, full-width forms, spacing and sentence punctuation make no difference. `4,200` is `4200`,
`3.5` is one number, `3²` is not `32`, and each operator or bracket is a token. Bytes that are not
valid UTF-8 count as spaces.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from threading import local
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalstrata.core.threads import in_threads
from evalstrata.text.characters import CJK, MARK, NUMBER, SIGN, WORD, character_table, fold

__all__ = [
    "CJK",
    "MARK",
    "NUMBER",
    "SIGN",
    "WORD",
    "Tokenizer",
    "Tokens",
    "count_tokens",
    "map_tokens",
    "tokenize",
    "utf8",
]

Strings: TypeAlias = pa.Array | pa.ChunkedArray | Sequence[str | None]
Result = TypeVar("Result")
# Small enough that a batch's tokens are still in the processor's cache when they are used.
_BATCH_BYTES = 1 << 20


class Tokens(NamedTuple):
    """The tokens of several texts. Text `i` has those from `bounds[i]` to `bounds[i + 1]`."""

    hashes: NDArray[np.uint64]
    starts: NDArray[np.uint32]
    ends: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    bounds: NDArray[np.int64]
    data: NDArray[np.uint8]
    """The bytes that `starts` and `ends` point into."""


class Tokenizer(local):
    """Reuses its memory: a result holds only until the same thread's next call.

    With `marks`, sentence punctuation is kept too, as tokens of kind MARK.
    """

    def __init__(self, *, marks: bool = False) -> None:
        self._marks = marks
        self._reserve(0)

    def _reserve(self, size: int) -> None:
        self._room: list[Any] = [np.empty(size, kind) for kind in ("u8", "u4", "u4", "u1")]

    def __call__(self, data: Any, offsets: NDArray[np.integer] | None = None) -> Tokens:
        """Tokenise a buffer of under 4 GiB: one text, or several that `offsets` delimit."""
        from evalstrata.text.scanner import scan_into

        data = np.frombuffer(data, np.uint8)
        # One array type, so that the kernel is compiled once.
        data.flags.writeable = False
        edges = np.array([0, len(data)] if offsets is None else offsets, np.int64)
        if len(data) >> 32 or np.any(np.diff(edges, prepend=0, append=len(data)) < 0):
            raise ValueError("Offsets must rise within a buffer of under 4 GiB.")
        if (size := edges[-1] - edges[0]) > len(self._room[0]):
            self._reserve(size + size // 4)
        bounds = np.empty(len(edges), np.int64)
        scan_into(data, edges, character_table(), self._marks, *self._room, bounds)
        hashes, starts, ends, kinds = (column[: bounds[-1]] for column in self._room)
        return Tokens(hashes, starts, ends, kinds, bounds, data)


def utf8(strings: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The bytes and offsets of an Arrow string array, seldom copied. A null is an empty text."""
    strings = strings.cast(pa.large_string())
    if strings.null_count:
        strings = strings.fill_null("")
    if not len(strings):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = strings.buffers()
    edges = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def map_tokens(
    work: Callable[[Tokens], Result], strings: Strings, *, marks: bool = False
) -> list[Result]:
    """Apply `work` to the tokens of each of one or more batches. It must copy what it keeps."""
    tokenizer = Tokenizer(marks=marks)
    batches = list(_batches(strings)) or [(b"", np.zeros(1, np.int64))]
    return in_threads(lambda batch: work(tokenizer(*batch)), batches)


def _batches(strings: Strings) -> Iterator[tuple[Any, NDArray[np.int64]]]:
    if not isinstance(strings, pa.Array | pa.ChunkedArray):
        strings = pa.array(strings, pa.large_string())
    for chunk in strings.chunks if isinstance(strings, pa.ChunkedArray) else [strings]:
        data, offsets = utf8(chunk)
        cuts = np.searchsorted(offsets, np.arange(0, len(data), _BATCH_BYTES))
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(chunk)})):
            yield data[offsets[first] : offsets[last]], offsets[first : last + 1] - offsets[first]


def count_tokens(strings: Strings) -> NDArray[np.int64]:
    """The number of tokens in each string; 0 for a null."""
    return np.concatenate(map_tokens(lambda tokens: np.diff(tokens.bounds), strings))


def tokenize(text: str) -> list[str]:
    """The tokens of one text, as they are compared.

    >>> tokenize("Pay ＄4,200.50 for 3² 个苹果!")
    ['pay', '$', '4200.50', 'for', '3', '²', '个', '苹', '果']
    """
    data = text.encode(errors="surrogatepass")
    tokens = Tokenizer()(data)
    spans = zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)
    return [fold(data[a:b].decode()).replace(",", "").replace("!=", "≠") for a, b in spans]
