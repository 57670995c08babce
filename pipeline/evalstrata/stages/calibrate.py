"""The calibrate stage: test the levels against pilot results, and apply reviewers' decisions."""

import pyarrow as pa

from evalstrata.core.console import say
from evalstrata.evidence.decisions import (
    ITEM_COLUMNS,
    apply_rulings,
    read_decisions,
    rule_on,
    summarise,
)
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    levels = build.params.difficulty.level_names
    pool = build.pool(ingest=ITEM_COLUMNS, tag=["level"])
    rulings = rule_on(read_decisions(build.project.decisions), pool, levels)
    n = len(pool)
    table = apply_rulings(pool, rulings).add_column(0, "id", pool["id"])
    table = table.append_column("pass_rate", pa.nulls(n, pa.float64()))
    table = table.append_column("n_models", pa.repeat(0, n))
    table = table.append_column("flags", pa.repeat(pa.scalar([], pa.list_(pa.string())), n))
    build.write(table)
    names = ("id", "model", "outcome", "extracted")
    build.write(pa.table({name: pa.array([], pa.string()) for name in names}), "responses")
    build.finish(
        counts={"items": n, "piloted": 0},
        levels=[],
        separation={"verdict": "too_thin", "pairs": []},
        evidence=[],
        decisions=summarise(rulings),
        piloted_strata=[],
    )
    say("calibrate: no pilot results yet")
