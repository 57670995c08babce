"""The table that a contamination check gives, one row per item."""

import pyarrow as pa

STATUSES = CLEAN, QUESTION, QUESTION_AND_ANSWER, UNCHECKED = (
    "clean",
    "question",
    "question_and_answer",
    "unchecked",
)

VERDICT_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "status": pa.string(),
        "share": pa.float64(),
        "file": pa.string(),
        "record": pa.int64(),
        "match": pa.string(),
        "before": pa.string(),
        "after": pa.string(),
    }
)


def all_unchecked(ids: pa.ChunkedArray) -> pa.Table:
    columns = {field.name: pa.nulls(len(ids), field.type) for field in VERDICT_SCHEMA}
    return pa.table(columns | {"id": ids, "status": pa.repeat(UNCHECKED, len(ids))})


def count_statuses(verdicts: pa.Table) -> dict[str, int]:
    found = {row["values"]: row["counts"] for row in verdicts["status"].value_counts().to_pylist()}
    return {status: found.get(status, 0) for status in STATUSES}
