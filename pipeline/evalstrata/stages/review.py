"""The review queue of a build, for the audit stage."""

import pyarrow as pa

from evalstrata.stages.build import Build


def review_queue(build: Build, time_sensitive: object) -> pa.Table:
    """`suspicion`, `finding` and `evidence` for every pool row."""
    n = len(build.table("calibrate", ["id"]))
    blank = pa.nulls(n, pa.string())
    return pa.table({"suspicion": pa.repeat(0.0, n), "finding": blank, "evidence": blank})
