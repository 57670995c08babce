"""The audit stage: agreement, coverage, timeliness and the review queue."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit.checks import run_checks
from evalstrata.audit.coverage import FIELDS, measure_coverage
from evalstrata.audit.labels import MAY_BE_BLANK
from evalstrata.audit.long_tail import TEXT_COLUMNS, measure_long_tail
from evalstrata.audit.reliability import NO_LABELS, measure_reliability
from evalstrata.audit.statements import statements
from evalstrata.audit.timeliness import review_dates, summarise_timeliness
from evalstrata.audit.wording import as_of_forms, time_wording
from evalstrata.core.columns import counts, mask
from evalstrata.core.console import say, warn
from evalstrata.core.digests import json_digest
from evalstrata.files.atomic import write_json
from evalstrata.stages.build import Build
from evalstrata.stages.labels import load_labels
from evalstrata.stages.review import review_queue

REPORT_FORMAT = 1

Json = dict[str, Any]


def run(build: Build) -> None:
    config = build.params.audit
    pool = build.pool(
        ingest=[*FIELDS, *TEXT_COLUMNS, "question_hash", "valid_until", "reviewed_on"],
        calibrate=["level", "decided_on"],
        sample=["selected"],
    )
    with ThreadPoolExecutor(1) as thread:
        # Arrow searches the prompts without the GIL, while Python counts n-grams.
        wording = thread.submit(time_wording, pool)
        sections = _agreement(build, pool) | _coverage(build, pool)
    sections |= _timeliness(build, pool, wording.result())
    checks, stated = run_checks(sections, config), statements(sections)
    report = {"format": REPORT_FORMAT, "statements": stated, "checks": checks, **sections}
    path = build.project.reports / "audit.json"
    write_json(path, report)
    build.note_output(path, json_digest(report))

    blockers = [f"{check['name']}: {check['message']}" for check in checks if check["blocks"]]
    failed = [check["name"] for check in checks if check["status"] == "fail"]
    build.finish(
        counts={
            "items": len(pool),
            "ratings": sum(question["ratings"] for question in report["labels"]),
            "time_sensitive": report["timeliness"]["pool"]["time_sensitive"],
            "queued": sum(report["queue"]["pool"].values()),
        },
        checks={check["name"]: check["status"] for check in checks},
        statements=stated,
        blockers=blockers,
    )
    for blocker in blockers:
        warn(f"This blocks publishing: {blocker}")
    verdict = f"look at {', '.join(failed)}" if failed else "no check failed"
    say(f"audit: {verdict} (reports/audit.json)")


def _agreement(build: Build, pool: pa.Table) -> Json:
    config = build.params.audit.agreement
    loaded = load_labels(build.project, pool["id"])
    for path, digest in loaded.digests.items():
        build.note_input(path, digest)
    found = NO_LABELS
    if loaded.labels is not None:
        if config.strata.by != "level":
            scores = build.pool(ingest=["extra"], tag=["score", "signals"], calibrate=["pass_rate"])
            pool = pa.table(
                {name: part[name] for part in (pool, scores) for name in part.schema.names}
            )
        levels = build.params.difficulty.level_names
        found = measure_reliability(loaded.labels, pool, levels, config)
    build.write(found.disputes, "disputes")
    build.write(found.problems, "label_problems")
    doubts = [
        f"In {question['label']}, {note}"
        for question in found.questions
        for note in question["notes"]
        if note.endswith(MAY_BE_BLANK)
    ]
    for line in (*loaded.notes, *doubts, *_label_warnings(found.problems)):
        warn(line)
    return {"agreement": found.figures, "labels": found.questions, "label_notes": loaded.notes}


def _label_warnings(problems: pa.Table) -> list[str]:
    meanings = {
        "rated_again": "Ratings set aside because one person rated an item twice or more",
        "not_in_pool": "Labelled items that are not in the pool, and count only in `all`",
        "ambiguous_id": "Labelled ids that several sources have, which count only in `all`",
    }
    return [
        f"{meanings[kind]}: {count:,}. See data/build/audit/label_problems.parquet."
        for kind, count in counts(problems["problem"]).items()
    ]


def _coverage(build: Build, pool: pa.Table) -> Json:
    config, selected = build.params.audit.coverage, mask(pool["selected"])
    coverage = measure_coverage(pool, selected, build.params.difficulty.level_names, config)
    tail = measure_long_tail(pool, selected, config)
    build.write(coverage.cells, "cells")
    build.write(tail.points, "map")
    return {"coverage": coverage.summary, "long_tail": tail.summary}


def _timeliness(build: Build, pool: pa.Table, wording: pa.Array) -> Json:
    as_of = build.params.release.date
    dates = review_dates(pool, build.params.audit.timeliness, as_of)
    queue = review_queue(build, mask(wording.is_valid()))
    suggested = as_of_forms(pool["prompt"], wording, pc.coalesce(dates["last_review"], as_of))
    columns = {
        "id": pool["id"],
        **{name: part[name] for part in (queue, dates) for name in part.column_names},
        "time_wording": wording,
        "suggested_prompt": suggested,
    }
    build.write(pa.table(columns))
    facts = pa.table(columns | {name: pool[name] for name in ("valid_until", "selected")})
    findings = {"pool": queue["finding"], "release": queue["finding"].filter(pool["selected"])}
    return {
        "timeliness": summarise_timeliness(facts, as_of),
        "queue": {side: counts(column) for side, column in findings.items()},
    }
