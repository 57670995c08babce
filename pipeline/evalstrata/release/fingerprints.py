"""What a manifest says of each item: its level and four short hashes, never its text.

Each hash covers a longer prefix of the item's canonical line. So the key is hashed together with
the question, and trying `A` to `D` tells nothing to someone who has only the manifest.
"""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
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


def canonical_batches(stored: pa.Table) -> Iterator[tuple[memoryview, Iterator[tuple[str, str]]]]:
    """The bytes of items.jsonl a piece at a time, each with its items' manifest entries."""
    batches = [batch for batch in stored.to_batches(_BATCH_ROWS) if len(batch)]
    # Arrow writes the next piece while Python hashes this one.
    with ThreadPoolExecutor(1) as ahead:
        written = (ahead.submit(json_lines, batch, LINE_PARTS) for batch in batches)
        following = next(written, None)
        for batch in batches:
            assert following is not None
            (data, bounds), following = following.result(), next(written, None)
            entries = pc.binary_join_element_wise(batch["level"], _hashes(data, bounds), " ")
            yield data, zip(batch["id"].to_pylist(), entries.to_pylist(), strict=True)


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
