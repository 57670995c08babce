"""Scan pieces of corpus on this machine's threads or on a Dask cluster, with the same code."""

import hashlib
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from threading import Event
from typing import Any

import pyarrow as pa

from evalstrata.core.config.contamination import MatchConfig, without_secrets
from evalstrata.core.errors import InputError, import_extra
from evalstrata.core.threads import CORES
from evalstrata.overlap.contamination.code_version import scanner_digest
from evalstrata.overlap.contamination.corpus import Piece
from evalstrata.overlap.contamination.corpus_text import Batch, read_piece
from evalstrata.overlap.contamination.item_index import Index, build_index
from evalstrata.overlap.contamination.scan_results import Scanned
from evalstrata.overlap.contamination.searching import Search

Results = Generator[tuple[int, Scanned], None, None]
_QUEUED_ON_CLUSTER = 2_000


def scan_piece(index: Index, piece: Piece, config: MatchConfig, stopped: Event) -> Scanned:
    search, digest = Search(index, config.threshold), hashlib.sha256()
    for batch in _read_ahead(read_piece(piece, config.text_field, digest.update)):
        if stopped.is_set():
            raise CancelledError
        search.add(batch)
    return Scanned(search.findings(), search.records, search.tokens, digest.hexdigest())


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Fetch, unpack and parse the next batch meanwhile, which speeds up even a single stream."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def on_threads(index: Index, pieces: Iterable[tuple[int, Piece]], config: MatchConfig) -> Results:
    """Yield each numbered piece's result as it is finished."""
    waiting, running = iter(pieces), dict[Future[Scanned], int]()
    stopped = Event()
    with ThreadPoolExecutor(CORES) as threads, ExitStack() as leaving:
        # An error or Ctrl-C must not wait for a compressed shard, which can take hours.
        leaving.callback(stopped.set)
        while True:
            for number, piece in islice(waiting, CORES - len(running)):
                running[threads.submit(scan_piece, index, piece, config, stopped)] = number
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def on_cluster(
    address: str, items: pa.Table, pieces: Sequence[tuple[int, Piece]], config: MatchConfig
) -> Results:
    """Like `on_threads`. The index is itself a task, so Dask rebuilds it if its holders die."""
    distributed = import_extra("distributed", extra="dask")
    try:
        with distributed.Client(address, set_as_default=False) as client:
            yield from _submit(distributed, client, items, pieces, config)
    except (OSError, distributed.CancelledError, distributed.KilledWorker) as error:
        raise InputError(
            f"The Dask cluster at {without_secrets(address)} failed ({type(error).__name__}). "
            "Check its scheduler and workers, and run again: finished shards are kept."
        ) from None


def _submit(
    distributed: Any,
    client: Any,
    items: pa.Table,
    pieces: Sequence[tuple[int, Piece]],
    config: MatchConfig,
) -> Results:
    code = scanner_digest()
    with warnings.catch_warnings():
        # Scattering the items instead would lose them along with a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        index = client.submit(build_index, items, pure=False)
    waiting = iter(pieces)
    running = distributed.as_completed(loop=client.loop)

    def start(count: int) -> None:
        for number, piece in islice(waiting, count):
            running.add(
                client.submit(_on_worker, index, _Job(code, number, piece, config), pure=False)
            )

    start(_QUEUED_ON_CLUSTER)
    for future in running:
        yield future.result()
        future.release()
        start(1)


class _Job:
    """A task's arguments, in a form that Dask passes on without looking inside."""

    def __init__(self, code: str, number: int, piece: Piece, config: MatchConfig) -> None:
        self.code, self.number, self.piece, self.config = code, number, piece, config


def _on_worker(index: Index, job: _Job) -> tuple[int, Scanned]:
    if job.code != scanner_digest():
        raise InputError("A Dask worker has another version of evalstrata. Install this one there.")
    return job.number, scan_piece(index, job.piece, job.config, Event())
