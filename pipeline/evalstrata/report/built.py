"""Everything that the earlier stages left for the report."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import counts, has_label
from evalstrata.core.names import UNRATED

Json = dict[str, Any]

POOL_COLUMNS = {
    "ingest": ["prompt", "context", "choices", "flags", "file as source_file", "row"],
    "dedup": ["status as dedup_status", "match_id", "similarity", "family"],
    "contamination": ["status as leak", "share", "file", "record", "before", "match", "after"],
    "calibrate": ["level", "answer", "pass_rate", "n_models"],
    "sample": ["selected", "reason"],
    "audit": ["suspicion", "finding", "evidence", "suggested_prompt"],
}
TABLES = {"rejected": "ingest", "boundaries": "calibrate", "cells": "audit", "map": "audit"}
LEAKS = ("question_and_answer", "question")

_SIMULATED = re.compile("simulated|模拟", re.IGNORECASE)


@dataclass(frozen=True)
class Built:
    manifests: dict[str, Json]
    audit: Json
    """The content of reports/audit.json."""
    pool: pa.Table
    """`POOL_COLUMNS` for every ingested item."""
    tables: dict[str, pa.Table]

    @property
    def rules(self) -> Json:
        """The params that the earlier stages ran with."""
        return self.manifests["freeze"]["rules"]

    @property
    def levels(self) -> list[str]:
        return [*self.manifests["tag"]["levels"], UNRATED]

    @property
    def leaked(self) -> int | None:
        """None without a corpus: unchecked is not clean."""
        found = self.manifests["contamination"]
        return sum(found["counts"][status] for status in LEAKS) if found["corpus"] else None

    @property
    def queued(self) -> dict[str, int]:
        return {side: sum(found.values()) for side, found in self.audit["queue"].items()}

    @cached_property
    def simulated_models(self) -> set[str]:
        return {run["model"] for run in self.manifests["calibrate"]["evidence"] if run["simulated"]}

    @cached_property
    def simulated_labels(self) -> bool:
        """Labels carry no flag, so the name of their file or of an annotator has to say it."""
        pairs = (pair for question in self.audit["labels"] for pair in question["pairs"])
        names = [name for pair in pairs for name in pair["annotators"]]
        return any(map(_SIMULATED.search, [*self.manifests["audit"]["inputs"], *names]))

    @cached_property
    def simulated_corpus(self) -> bool:
        """Whether a leak was found in a file that is named as simulated."""
        return any(map(_SIMULATED.search, counts(self.pool["file"])))

    def flagged(self, flag: str) -> list[str]:
        """The ids of the items that ingest gave this flag."""
        return self.pool["id"].filter(has_label(self.pool["flags"], flag)).to_pylist()

    def rows(self, ids: list[str]) -> dict[str, Json]:
        """A few of the pool's rows, by id."""
        wanted = pc.is_in(self.pool["id"], pa.array(ids, pa.string()))
        return {row["id"]: row for row in self.pool.filter(wanted).to_pylist()}
