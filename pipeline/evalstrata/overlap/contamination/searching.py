"""The pass over corpus text: follow seeds, and keep each item's strongest finding."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import int64, uint64

from evalstrata.overlap.contamination.alignment import Range, Scratch, make_scratch
from evalstrata.overlap.contamination.code_version import code_stamp
from evalstrata.overlap.contamination.corpus_text import Batch
from evalstrata.overlap.contamination.item_index import Index
from evalstrata.overlap.contamination.item_layout import Items, Texts
from evalstrata.overlap.contamination.leaks import judge
from evalstrata.overlap.contamination.seeds import (
    GATE,
    SHORTEST,
    Seeds,
    extended,
    has_bit,
    is_checkpoint,
    place,
)
from evalstrata.overlap.contamination.verdicts import ANSWERED, FINDING_SCHEMA, SHARE_STEPS
from evalstrata.text.kernels import Array, helper, kernel
from evalstrata.text.tokens import Tokenizer, Tokens, utf8

_HIGHEST_RANK = ANSWERED * (SHARE_STEPS + 1) + SHARE_STEPS
_MATCH_BYTES = 2_000
_MARGIN_BYTES = 150
_TOKENIZER = Tokenizer()


class _Best(NamedTuple):
    ranks: Array
    places: Array
    """For the batch in hand: a record, and the first token and the end of an item's best place."""
    improved: Array


class Search:
    """Looks through consecutive batches. Of equal findings, the first is kept."""

    def __init__(self, index: Index, threshold: float) -> None:
        # Arrays that came over a network may be read-only, which numba compiles for separately.
        self._index = [type(group)._make(map(_read_only, group)) for group in index]
        self._threshold = threshold
        size = len(index.items.modes)
        self._best = _Best(
            np.zeros(size, np.int32), np.zeros((size, 3), np.int32), np.empty(size, np.int32)
        )
        self._scratch = make_scratch(index.texts)
        self._evidence: dict[int, dict[str, Any]] = {}
        self.records = self.tokens = 0

    def add(self, batch: Batch) -> None:
        text = _TOKENIZER(*utf8(batch.texts))
        count = _search(
            *self._index, text, self._threshold, self._scratch, self._best, code_stamp()
        )
        improved = self._best.improved[:count]
        leaked = improved[self._best.ranks[improved] > SHARE_STEPS]
        for item, (record, first, end) in zip(
            leaked.tolist(), self._best.places[leaked].tolist(), strict=True
        ):
            self._evidence[item] = self._quote(batch, text, record, first, end)
        self._best.places[improved] = 0
        self.records += batch.records
        self.tokens += len(text.hashes)

    def _quote(self, batch: Batch, text: Tokens, row: int, first: int, end: int) -> dict[str, Any]:
        left, right = batch.span(row)
        start, stop = int(text.starts[first]), int(text.ends[end - 1])

        def between(start: int, stop: int) -> str:
            return text.data[max(start, left) : min(stop, right)].tobytes().decode(errors="ignore")

        return {
            "record": self.records + batch.record_at(row, start),
            "match": between(start, min(stop, start + _MATCH_BYTES)),
            "before": between(start - _MARGIN_BYTES, start),
            "after": between(stop, stop + _MARGIN_BYTES),
        }

    def findings(self) -> pa.Table:
        """A row for each item of which anything was found; leaks come with their place."""
        items = np.flatnonzero(self._best.ranks)
        table = pa.Table.from_pylist([*self._evidence.values(), {}], FINDING_SCHEMA)
        rows = np.full(len(items), len(self._evidence))
        rows[np.searchsorted(items, list(self._evidence))] = np.arange(len(self._evidence))
        table = table.take(rows).set_column(0, "item", pa.array(items))
        return table.set_column(1, "rank", pa.array(self._best.ranks[items]))


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _search(
    texts: Texts,
    items: Items,
    seeds: Seeds,
    text: Tokens,
    threshold: float,
    scratch: Scratch,
    best: _Best,
    _code: Array,
) -> int:
    """Update `best` from a batch, and return how many items it improved."""
    improved = 0
    for row in range(len(text.bounds) - 1):
        record = Range(text.bounds[row], text.bounds[row + 1])
        to, state = _next_opening(seeds.openings, text.hashes, record.start, record.stop)
        while to < record.stop:
            for end in range(to + SHORTEST, record.stop + 1):
                # First the run itself; then, if it is a gate, the run with each token in reach.
                wanted, key, reach = state, end, 0
                while True:
                    bucket = int64(place(wanted, len(seeds.buckets) - 1))
                    for seed in range(seeds.buckets[bucket], seeds.buckets[bucket + 1]):
                        item, at = int64(seeds.items[seed]), int64(seeds.starts[seed])
                        if seeds.hashes[seed] != wanted:
                            continue
                        if item == GATE:
                            reach = at
                        elif best.ranks[item] < _HIGHEST_RANK:
                            rank, found = judge(
                                texts, items, item, at, text, record, to, threshold, scratch
                            )
                            if rank > best.ranks[item]:
                                improved = _keep(best, improved, item, rank, row, found)
                    if key >= min(end + reach, record.stop):
                        break
                    wanted, key = extended(state, text.hashes[key]), key + 1
                if end == record.stop:
                    break
                state = extended(state, text.hashes[end])
                if is_checkpoint(end + 1 - to) and not has_bit(seeds.prefixes, state):
                    break
            to, state = _next_opening(seeds.openings, text.hashes, to + 1, record.stop)
    return improved


@helper
def _next_opening(openings: Array, hashes: Array, start: int, stop: int) -> tuple[int, int]:
    """The next token at which a seed may start, or `stop`. Most of a scan is spent here."""
    for to in range(start, stop - SHORTEST + 1):
        state = uint64(0)
        for token in range(SHORTEST):
            state = extended(state, hashes[uint64(to + token)])
        if has_bit(openings, state):
            return to, state
    return stop, uint64(0)


@helper
def _keep(best: _Best, improved: int, item: int, rank: int, row: int, found: Range) -> int:
    if best.places[item, 2] == 0:
        best.improved[improved] = item
        improved += 1
    best.ranks[item] = rank
    best.places[item, 0], best.places[item, 1], best.places[item, 2] = row, found.start, found.stop
    return improved
