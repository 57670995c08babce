"""The released item: its columns, and the flat form in which files hold it."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.schemas import ITEM_SCHEMA, TEXT_MAP
from evalstrata.release.canonical import json_objects

_ADDED = {
    "input": (pa.string(), "The text that a model is asked."),
    "level": (pa.string(), "The final level, after reviewers' decisions."),
    "candidate_level": (pa.string(), "The level that the rule gave."),
    "score": (pa.float64(), "The rule's difficulty score."),
    "signals": (TEXT_MAP, "The signals behind the score, as text."),
    "family": (pa.string(), "The id that it shares with its look-alikes."),
    "dedup_status": (pa.string(), "`kept`, or `conflict` once a reviewer has settled it."),
    "contamination_status": (pa.string(), "What the scan of training text found."),
}
RELEASE_SCHEMA = pa.schema(
    [
        *ITEM_SCHEMA,
        *(pa.field(name, kind, metadata={"doc": doc}) for name, (kind, doc) in _ADDED.items()),
    ]
)
MAP_COLUMNS = [field.name for field in RELEASE_SCHEMA if field.type == TEXT_MAP]

KEY_COLUMNS = ("answer", "also_accepted", "scorer")
# A canonical line has four parts, so that its prefixes tell what kind of change was made.
# Written out, as they are the stored format: a new column would change every published digest.
LINE_PARTS = (
    ("id", "prompt", "context", "choices"),
    KEY_COLUMNS,
    ("input",),
    (
        *("level", "candidate_level", "score", "signals", "task_type", "skills", "domain"),
        *("language", "tags", "solution", "source", "license", "family", "dedup_status"),
        *("contamination_status", "difficulty_signals", "split", "valid_until", "reviewed_on"),
        *("extra", "flags", "question_hash"),
    ),
)
CONTENT_COLUMNS = [name for part in LINE_PARTS for name in part]
# `file` and `row` say where an item was found, which is no part of what it is.
STORED_SCHEMA = pa.schema(
    (name, pa.string() if name in MAP_COLUMNS else RELEASE_SCHEMA.field(name).type)
    for name in (*CONTENT_COLUMNS, "file", "row")
)


def flatten_items(items: pa.Table) -> pa.Table:
    """Items as files hold them: maps become JSON text, as `datasets` has no map type."""
    columns = (
        pa.chunked_array(map(json_objects, items[name].chunks), pa.string())
        if name in MAP_COLUMNS
        else items[name]
        for name in STORED_SCHEMA.names
    )
    return pa.table(list(columns), schema=STORED_SCHEMA)


def restore_items(stored: pa.Table) -> pa.Table:
    columns = (
        _maps(stored[name]) if name in MAP_COLUMNS else stored[name]
        for name in RELEASE_SCHEMA.names
    )
    return pa.table(list(columns), schema=RELEASE_SCHEMA)


def level_table(stored: pa.Table, level: str, canary: str) -> pa.Table:
    """One level's file. These are the files that get uploaded, so every row bears the canary."""
    rows = stored.select(CONTENT_COLUMNS).filter(pc.equal(stored["level"], level))
    return rows.append_column("canary", pa.repeat(canary, len(rows)))


def rows_by_id(items: pa.Table, ids: list[str]) -> dict[str, dict[str, Any]]:
    wanted = items.filter(pc.is_in(items["id"], value_set=pa.array(ids, pa.string())))
    return {row["id"]: row for row in wanted.to_pylist(maps_as_pydicts="strict")}


def _maps(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    distinct = texts.unique()
    maps = pa.array(json.loads(f"[{','.join(distinct.to_pylist())}]"), TEXT_MAP)
    return pc.take(maps, pc.index_in(texts, value_set=distinct))
