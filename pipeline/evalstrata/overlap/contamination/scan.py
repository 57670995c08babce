"""Check items against a corpus. The result does not depend on how the work was shared out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstrata.core.config.contamination import MatchConfig
from evalstrata.core.console import progress
from evalstrata.core.digests import json_digest, table_digest
from evalstrata.core.errors import InputError, listed
from evalstrata.overlap.contamination import corpus_records
from evalstrata.overlap.contamination.code_version import scanner_digest
from evalstrata.overlap.contamination.corpus import Piece, Shard, split
from evalstrata.overlap.contamination.corpus_text import Batch
from evalstrata.overlap.contamination.item_index import Index, build_index
from evalstrata.overlap.contamination.scan_results import ScanCache, Scanned
from evalstrata.overlap.contamination.scan_workers import on_cluster, on_threads
from evalstrata.overlap.contamination.searching import Search
from evalstrata.overlap.contamination.verdicts import (
    ABSENT,
    DOUBTFUL,
    FINDING_SCHEMA,
    ITEM_COLUMNS,
    SHARE_STEPS,
    STATUS_BY_STRENGTH,
    VERDICT_SCHEMA,
)

_TEXTS_AT_ONCE = 1_000


class Scan(NamedTuple):
    verdicts: pa.Table
    corpus: dict[str, Any]
    """Its files, bytes, records, tokens and digest."""
    reused: int
    """How many pieces an earlier scan had finished."""


def scan_shards(
    items: pa.Table,
    shards: Sequence[Shard],
    config: MatchConfig,
    *,
    cache: Path | None = None,
    pin: str | None = None,
    scheduler: str | None = None,
) -> Scan:
    """Give each item a verdict. With a `cache` folder, finished pieces are never scanned again."""
    items = items.select(ITEM_COLUMNS)
    pieces = [piece for shard in shards for piece in split(shard)]
    index, tally = build_index(items), _Tally(len(items), len(pieces))
    store = cache and ScanCache(cache, _basis(items, config), pin)
    with progress("Scanning", sum(map(_weight, pieces))) as advance:
        waiting = []
        for number, piece in enumerate(pieces):
            if store and (result := store.get(piece)):
                tally.add(number, result)
                advance(_weight(piece))
            else:
                waiting.append((number, piece))
        if scheduler and waiting:
            results = on_cluster(scheduler, items, waiting, config)
        else:
            results = on_threads(index, waiting, config)
        with closing(results):
            for number, result in results:
                if store:
                    store.put(pieces[number], result)
                tally.add(number, result)
                advance(_weight(pieces[number]))
    _require_text(tally, listed((shard.name for shard in shards), most=3), config)
    if store:
        store.keep_only(pieces)
    corpus = {
        "files": len(shards),
        "bytes": sum(shard.size or 0 for shard in shards),
        "records": int(tally.records.sum()),
        "tokens": tally.tokens,
        "digest": f"sha256:{json_digest(tally.digests)}",
    }
    names = [piece.shard.name for piece in pieces]
    verdicts = tally.verdicts(items, index, names, _records_before(pieces, tally.records))
    return Scan(verdicts, corpus, len(pieces) - len(waiting))


def scan_texts(items: pa.Table, texts: Iterable[Any], config: MatchConfig) -> pa.Table:
    """Give each item a verdict against strings or records in memory. `file` is null."""
    index, tally = build_index(items), _Tally(len(items), 1)
    search = Search(index, config.threshold)
    try:
        for batch in _batches(iter(texts), config):
            search.add(batch)
    except corpus_records.BadRecord as error:
        row = search.records + (error.row or 0) + 1
        raise InputError(error.problem, file="corpus", row=row) from None
    tally.add(0, Scanned(search.findings(), search.records, search.tokens, ""))
    _require_text(tally, "corpus", config)
    return tally.verdicts(items, index, [None], np.zeros(1, np.int64))


def _batches(texts: Iterator[Any], config: MatchConfig) -> Iterator[Batch]:
    while some := list(islice(texts, _TEXTS_AT_ONCE)):
        yield Batch(corpus_records.from_objects(some, config.text_field), len(some))


def _basis(items: pa.Table, config: MatchConfig) -> str:
    rules = config.model_dump(mode="json", include=set(MatchConfig.model_fields))
    return json_digest([scanner_digest(), table_digest(items), rules])


def _weight(piece: Piece) -> int:
    return max((piece.stop or piece.shard.size or 0) - piece.start, 1)


def _records_before(pieces: Sequence[Piece], records: Any) -> Any:
    """For each piece, the records of its shard that earlier pieces hold."""
    before = np.cumsum(records) - records
    opens_shard = np.array([piece.start == 0 for piece in pieces])
    return before - np.maximum.accumulate(np.where(opens_shard, before, 0))


class _Tally:
    """Each item's strongest finding so far. The earlier piece wins a tie, whenever it arrives."""

    def __init__(self, items: int, pieces: int) -> None:
        self.records, self.tokens, self.digests = np.zeros(pieces, np.int64), 0, [""] * pieces
        self._ranks, self._pieces = np.zeros(items, np.int32), np.zeros(items, np.int64)
        self._evidence: dict[int, dict[str, Any]] = {}

    def add(self, piece: int, result: Scanned) -> None:
        self.records[piece], self.digests[piece] = result.records, result.digest
        self.tokens += result.tokens
        items, ranks = (result.findings[name].to_numpy() for name in ("item", "rank"))
        so_far = self._ranks[items]
        wins = (ranks > so_far) | ((ranks == so_far) & (piece < self._pieces[items]))
        self._ranks[items[wins]], self._pieces[items[wins]] = ranks[wins], piece
        leaks = result.findings.filter(wins & (ranks > SHARE_STEPS))
        self._evidence |= {leak["item"]: leak for leak in leaks.to_pylist()}

    def verdicts(
        self, items: pa.Table, index: Index, names: Sequence[str | None], records_before: Any
    ) -> pa.Table:
        strengths, shares = np.divmod(self._ranks, SHARE_STEPS + 1)
        seen = strengths != ABSENT
        places = [self._evidence[item] for item in np.flatnonzero(seen).tolist()]
        found = pa.Table.from_pylist(places, FINDING_SCHEMA)
        found = found.take(pa.array(np.cumsum(seen) - 1, mask=~seen))
        records = found["record"].fill_null(0).to_numpy() + records_before[self._pieces]
        strengths[~index.checked] = DOUBTFUL
        columns = {
            "id": items["id"],
            "status": pa.array(STATUS_BY_STRENGTH).take(strengths),
            "share": pa.array(shares / SHARE_STEPS, mask=strengths == DOUBTFUL),
            "file": pa.array(names, pa.string()).take(pa.array(self._pieces, mask=~seen)),
            "record": pa.array(records, mask=~seen),
            **{name: found[name] for name in ("match", "before", "after")},
        }
        return pa.table(columns, VERDICT_SCHEMA)


def _require_text(tally: _Tally, corpus: str, config: MatchConfig) -> None:
    if not tally.tokens:
        raise InputError(
            "the corpus holds no text, so nothing could be checked. Add some, or correct "
            f"text_field (now {listed(config.text_field)}).",
            file=corpus,
        )
