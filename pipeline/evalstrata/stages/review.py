"""The review queue of a build, for the audit stage."""

import pyarrow as pa

from evalstrata.audit.queue import rank_items
from evalstrata.core.columns import Mask
from evalstrata.stages.build import Build


def review_queue(build: Build, time_sensitive: Mask) -> pa.Table:
    """`suspicion`, `finding` and `evidence` for every pool row."""
    pool = build.pool(
        ingest=[
            *("source", "task_type", "domain", "scorer", "prompt", "context", "choices"),
            "flags as ingest_flags",
        ],
        dedup=["status", "match_id"],
        calibrate=[
            *("answer", "decision", "flags", "n_voters", "rival", "rival_share"),
            "unparsed_share",
        ],
    )
    pool = pool.append_column("time_sensitive", pa.array(time_sensitive))
    responses = build.table("calibrate", name="responses")
    return rank_items(pool, responses, build.params.audit.review)
