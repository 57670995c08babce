"""The dedup stage."""

from evalstrata.core.columns import counts
from evalstrata.core.console import say
from evalstrata.core.errors import InputError, suggest
from evalstrata.overlap.dedup.repeats import STATUSES
from evalstrata.overlap.dedup.verdicts import COLUMNS, deduplicate, method
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    config = build.params.dedup
    for name in config.priority:
        if name not in build.params.sources:
            raise InputError(
                f"there is no source {name!r}. {suggest(name, build.params.sources)}",
                file="params.yaml",
                field="dedup.priority",
            )
    parent = build.project.parent_manifest()
    items = build.table("ingest", COLUMNS)
    verdicts, families = deduplicate(items, config, parent["items"] if parent else ())
    build.write(verdicts)
    found = dict.fromkeys(STATUSES, 0) | counts(verdicts["status"])
    build.finish(counts=found, families=families, minhash=method(config))
    say(
        f"dedup: {found['kept']:,} kept, {found['duplicate']:,} duplicates, "
        f"{found['conflict']:,} in conflict; {families['items']:,} items in "
        f"{families['count']:,} families"
    )
