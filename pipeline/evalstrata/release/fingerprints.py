"""What a manifest says of each item: its level and four short hashes, never its text.

Each hash covers a longer prefix of the item's canonical line. So the key is hashed together with
the question, and trying `A` to `D` tells nothing to someone who has only the manifest.
"""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.release.canonical import json_lines
from evalstrata.release.items import LINE_PARTS

_HASH_BYTES = 5
_BATCH_ROWS = 8192


class Fingerprint(NamedTuple):
    level: str
    question: str
    key: str
    input: str
    whole: str

    @classmethod
    def parse(cls, entry: str) -> "Fingerprint":
        return cls(*entry.rsplit(" ", len(LINE_PARTS)))


def canonical_form(
    stored: pa.Table, write: Callable[[memoryview], object] = len
) -> tuple[str, list[tuple[str, str]]]:
    """The SHA-256 of items.jsonl, and each item's id and entry. `write` receives the bytes."""
    running, entries = hashlib.sha256(), list[tuple[str, str]]()

    def lines(batch: pa.RecordBatch) -> tuple[memoryview, NDArray[np.int64]]:
        data, bounds = json_lines(batch, LINE_PARTS)
        running.update(data)
        write(data)
        return data, bounds

    batches = [batch for batch in stored.to_batches(_BATCH_ROWS) if len(batch)]
    # One thread keeps the order, and works a batch ahead while Python hashes item by item.
    with ThreadPoolExecutor(1) as ahead:
        jobs = chain((ahead.submit(lines, batch) for batch in batches), [Future()])
        for batch, (job, _) in zip(batches, pairwise(jobs), strict=True):
            joined = pc.binary_join_element_wise(batch["level"], _hashes(*job.result()), " ")
            entries += zip(batch["id"].to_pylist(), joined.to_pylist(), strict=True)
    return running.hexdigest(), entries


def whole_hash(line: bytes) -> str:
    """The last hash of the entry for a line of items.jsonl."""
    return hashlib.sha256(line).digest()[:_HASH_BYTES].hex()


def _hashes(data: memoryview, bounds: NDArray[np.int64]) -> pa.Array:
    digests = []
    for start, *ends in bounds.tolist():
        running = hashlib.sha256()
        for end in ends:
            running.update(data[start:end])
            digests.append(running.digest())
            start = end
    short = np.frombuffer(b"".join(digests), np.uint8).reshape(len(digests), -1)[:, :_HASH_BYTES]
    text = (short.tobytes().hex(" ", _HASH_BYTES) + " ").encode()
    rows = np.frombuffer(text, np.uint8).reshape(len(bounds), -1)[:, :-1].copy()
    return pa.array(rows.view(f"S{rows.shape[1]}").ravel()).cast(pa.string())
