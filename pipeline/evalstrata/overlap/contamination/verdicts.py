"""The table that a contamination check gives, one row per item."""

import pyarrow as pa

from evalstrata.core.columns import counts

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
# The columns of an item that a verdict depends on.
ITEM_COLUMNS = ["id", "prompt", "context", "choices", "answer"]

# What one piece of corpus holds of the items. A rank orders findings by strength and then by
# share: it is the strength times SHARE_STEPS + 1, plus the share in such steps.
SHARE_STEPS = 10_000
ABSENT, DOUBTFUL, ASKED, ANSWERED = range(4)
STATUS_BY_STRENGTH = (CLEAN, UNCHECKED, QUESTION, QUESTION_AND_ANSWER)
FINDING_SCHEMA = pa.schema(
    [
        ("item", pa.int64()),
        ("rank", pa.int32()),
        *(VERDICT_SCHEMA.field(name) for name in ("record", "match", "before", "after")),
    ]
)


def all_unchecked(ids: pa.ChunkedArray) -> pa.Table:
    columns = {field.name: pa.nulls(len(ids), field.type) for field in VERDICT_SCHEMA}
    return pa.table(columns | {"id": ids, "status": pa.repeat(UNCHECKED, len(ids))})


def count_statuses(verdicts: pa.Table) -> dict[str, int]:
    found = counts(verdicts["status"])
    return {status: found.get(status, 0) for status in STATUSES}
