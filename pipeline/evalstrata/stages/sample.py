"""The sample stage: which items make the release, and why each other one does not."""

import pyarrow.compute as pc

from evalstrata.core.columns import counts
from evalstrata.core.console import say, warn
from evalstrata.core.digests import json_digest
from evalstrata.core.names import UNRATED
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.sampling.draw import draw
from evalstrata.sampling.eligibility import exclusions
from evalstrata.sampling.shortfalls import shortfall_text
from evalstrata.sampling.strata import read_strata
from evalstrata.stages.build import Build

_USUAL_FIELDS = ["task_type", "language", "source", "domain"]
_SHORTFALLS_SHOWN = 5


def run(build: Build) -> None:
    config, project = build.params.sample, build.project
    own_fields = [name for name in config.balance if name in ITEM_SCHEMA.names]
    in_maps = not {*config.balance} <= {*own_fields, "length_band"}
    pool = build.pool(
        ingest=[*_USUAL_FIELDS, *own_fields, "valid_until", "flags"]
        + ["difficulty_signals", "extra"] * in_maps,
        dedup=["status as dedup_status", "family"],
        contamination=["status as contamination_status"],
        tag=["length_band", "tags", "score"] + ["signals"] * in_maps,
        calibrate=["level", "decision"],
    )
    levels = [*project.manifest("tag")["levels"], UNRATED]
    parent = project.parent_manifest()
    if parent:
        path = project.release_manifests / f"{build.params.release.parent}.json"
        build.note_input(path, json_digest(parent))

    barred = exclusions(pool, config, build.params.release.date)
    drawn = draw(pool, config, levels, barred, parent["items"] if parent else ())
    build.write(drawn.items)

    sample = pool.filter(drawn.items["selected"])
    found = counts(sample["level"])
    by_level = {level: found[level] for level in levels if level in found}
    margins: dict[str, dict[str, dict[str, int]]] = {level: {} for level in by_level}
    for field in config.balance:
        strata = read_strata(pool, field, None)
        values = pc.take(strata.values, strata.codes).filter(drawn.items["selected"])
        for level, shown in margins.items():
            shown[field] = counts(values.filter(pc.equal(sample["level"], level)))
    build.finish(
        seed=config.seed,
        counts={"items": len(pool), "eligible": barred.null_count, "selected": len(sample)},
        reasons=counts(drawn.items["reason"]),
        levels=by_level,
        margins=margins,
        shortfalls=drawn.shortfalls,
    )
    sizes = ", ".join(f"{n:,} {level}" for level, n in by_level.items()) or "none"
    say(f"sample: drew {len(sample):,} of {barred.null_count:,} eligible items ({sizes})")
    for shortfall in drawn.shortfalls[:_SHORTFALLS_SHOWN]:
        warn(f"sample: quota not met for {shortfall_text(shortfall)}")
    if (more := len(drawn.shortfalls) - _SHORTFALLS_SHOWN) > 0:
        warn(f"sample: {more} more unmet quotas are in data/manifests/sample.json")
