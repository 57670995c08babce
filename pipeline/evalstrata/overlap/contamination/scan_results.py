"""What scanning one piece gives, and a folder of such results from which a scan resumes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from evalstrata.core.digests import bytes_digest, canonical_json, json_digest
from evalstrata.files.atomic import write_bytes
from evalstrata.overlap.contamination.corpus import Piece


class Scanned(NamedTuple):
    findings: pa.Table
    records: int
    tokens: int
    digest: str


class ScanCache:
    """Results by piece. `basis` must stand for everything else that bears on them."""

    def __init__(self, folder: Path, basis: str, pin: str | None) -> None:
        self._folder, self._basis, self._pin = folder, basis, pin

    def _path(self, piece: Piece) -> Path:
        shard = piece.shard
        # Only a file that shows no version leans on the pin, so a new pin rescans what changed.
        state = shard.version or [shard.size, self._pin]
        return self._folder / json_digest([self._basis, shard.name, state, piece.start, piece.stop])

    def get(self, piece: Piece) -> Scanned | None:
        """The stored result, unless there is none or it is damaged."""
        path = self._path(piece)
        check, _, stored = (path.read_bytes() if path.is_file() else b"").partition(b"\n")
        if check != bytes_digest(stored).encode():
            return None
        facts, _, table = stored.partition(b"\n")
        return Scanned(pa.ipc.open_stream(table).read_all(), *json.loads(facts))

    def put(self, piece: Piece, result: Scanned) -> None:
        table = pa.BufferOutputStream()
        with pa.ipc.new_stream(table, result.findings.schema) as writer:
            writer.write(result.findings)
        stored = canonical_json(result[1:]).encode() + b"\n" + table.getvalue().to_pybytes()
        write_bytes(self._path(piece), bytes_digest(stored).encode() + b"\n" + stored)

    def keep_only(self, pieces: Iterable[Piece]) -> None:
        for path in set(self._folder.iterdir()) - set(map(self._path, pieces)):
            path.unlink()
