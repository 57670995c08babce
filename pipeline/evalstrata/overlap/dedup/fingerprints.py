"""The one pass over every item's text: fingerprints and shingles."""

from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import whole
from evalstrata.core.threads import in_threads
from evalstrata.overlap.dedup import reading
from evalstrata.overlap.dedup.groups import Hashes, Rows
from evalstrata.overlap.dedup.lexicon import lexicon
from evalstrata.overlap.dedup.minhash import Shingles
from evalstrata.text.tokens import Tokenizer, Tokens, utf8

_BATCH_BYTES = 1 << 20


class Fingerprints(NamedTuple):
    """See `reading.summarise`. A shingle is a pair of adjacent tokens."""

    wording: Hashes
    content: Hashes
    numbers: Hashes
    passage: Hashes
    shingles: Shingles

    def take(self, rows: Rows) -> "Fingerprints":
        hashes = (self.wording[rows], self.content[rows], self.numbers[rows], self.passage[rows])
        return Fingerprints(*hashes, self.shingles.take(rows))


def token_roles(tokens: Tokens) -> NDArray[np.uint16]:
    roles = np.empty(len(tokens.hashes), np.uint16)
    reading.annotate(tokens, *lexicon(), roles)
    return roles


def stems(items: pa.Table) -> pa.Array:
    """Each item's context and prompt as one text."""
    context, prompt = (whole(items[name].cast(pa.large_string())) for name in ("context", "prompt"))
    gap = pa.scalar("\n", pa.large_string())
    return pc.binary_join_element_wise(context, prompt, gap, null_handling="skip")


def list_entries(lists: Any) -> tuple[pa.Array, Rows]:
    """The entries of a column of lists, and the offsets of each row's. A null has none."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return whole(pc.list_flatten(lists)), np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


class _Store:
    """One array for all shingles, in which threads claim room. Joining their parts would cost
    as much as making them; pages that are never claimed cost nothing."""

    def __init__(self, most: int) -> None:
        self.values, self.own = np.empty(most, np.uint32), np.empty(most, bool)
        self._used, self._lock = 0, Lock()

    def claim(self, size: int) -> slice:
        with self._lock:
            self._used += size
            return slice(self._used - size, self._used)


def fingerprint(items: pa.Table) -> Fingerprints:
    """Read the context, prompt and choices of each item."""
    items = items.select(["context", "prompt", "choices"])
    # A token takes a byte or more, and the offset of each text pays for its closing shingle.
    tokenizer, store = Tokenizer(marks=True), _Store(items.nbytes)
    lexicon()
    step = max(1, _BATCH_BYTES * len(items) // max(items.nbytes, 1))
    batches = [items.slice(first, step) for first in range(0, max(len(items), 1), step)]
    parts = in_threads(lambda batch: _read(batch, tokenizer, store), batches)
    prints, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    wording, content, numbers, passage = prints.T.copy()
    shingles = Shingles(store.values, store.own, starts, ends)
    return Fingerprints(wording, content, numbers, passage, shingles)


def _read(items: pa.Table, tokenizer: Tokenizer, store: _Store) -> tuple[Any, ...]:
    texts, parts = _texts_by_item(items)
    tokens = tokenizer(*utf8(texts))
    words = int(np.count_nonzero(tokens.kinds != reading.MARK))
    room = store.claim(words + len(texts) - len(items))
    assert room.stop <= len(store.values)
    prints, bounds = np.empty((len(items), 4), np.uint64), np.zeros(len(items) + 1, np.int64)
    outputs = (prints, store.values[room], store.own[room], bounds[1:])
    reading.summarise(tokens, token_roles(tokens), parts, *outputs)
    return prints, room.start + bounds[:-1], room.start + bounds[1:]


def _texts_by_item(items: pa.Table) -> tuple[pa.Array, Rows]:
    """Context, prompt and options, item after item, and where each item's begin."""
    options, offsets = list_entries(items["choices"])
    rows = np.arange(len(items))
    owners = np.concatenate([rows, rows, np.repeat(rows, np.diff(offsets))])
    columns = (items["context"], items["prompt"], options)
    texts = pa.concat_arrays([whole(column.cast(pa.large_string())) for column in columns])
    return texts.take(np.argsort(owners, kind="stable")), offsets + 2 * np.arange(len(offsets))
