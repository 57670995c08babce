"""A journal of replies, so that a kill loses only the requests that were under way."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evalstrata.evidence.store import SCHEMAS, write_evidence
from evalstrata.files.atomic import write_text


class Journal:
    """A header line, then a line per request with its rows. The caller holds a lock on it."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._kind = path, kind

    def start(self, header: Mapping[str, Any]) -> None:
        write_text(self._path, json.dumps(header) + "\n")

    def add(self, rows: list[dict[str, Any]]) -> None:
        with self._path.open("ab") as file:
            file.write(json.dumps(rows).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def rows(self) -> pd.DataFrame:
        rows = [row for line in self._lines()[1:] for row in json.loads(line)]
        return pd.DataFrame(rows, columns=[*SCHEMAS[self._kind].names, "served"], dtype=object)

    def seal(self, evidence: Path) -> Path | None:
        """Move the rows into the evidence. If cut short, doing it again writes the same file."""
        rows, path = self.rows(), None
        if len(rows):
            served = sorted(rows["served"].dropna().unique())
            header = json.loads(self._lines()[0]) | {"served_as": served}
            path = write_evidence(evidence, self._kind, header, rows)
        self._path.unlink(missing_ok=True)
        return path

    def _lines(self) -> list[bytes]:
        # What follows the last line end was torn by a kill or a full disk.
        return self._path.read_bytes().split(b"\n")[:-1] if self._path.is_file() else []
