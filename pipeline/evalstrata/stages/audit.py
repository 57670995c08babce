"""The audit stage: agreement, coverage, timeliness and the review queue."""

import pyarrow as pa

from evalstrata.files.atomic import write_json
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    pool = build.pool(sample=["selected"])
    rows = len(pool)
    build.write(
        pa.table(
            {
                "id": pool["id"],
                "suspicion": pa.nulls(rows, pa.float64()),
                "finding": pa.nulls(rows, pa.string()),
            }
        )
    )
    statements = {
        topic: {"summary": "Not measured.", "missing": True}
        for topic in ("agreement", "coverage", "last_review")
    }
    write_json(build.project.reports / "audit.json", {"format": 1, "agreement": []})
    build.finish(counts={"items": rows}, statements=statements, blockers=[])
