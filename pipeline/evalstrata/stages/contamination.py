"""The contamination stage: look for every item in the training text."""

import os
import posixpath
from typing import Any

import pyarrow as pa

from evalstrata.core.config.contamination import TRACKED_CORPORA
from evalstrata.core.console import say
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project
from evalstrata.files.atomic import locked
from evalstrata.files.folders import is_litter
from evalstrata.overlap.contamination.verdicts import (
    ITEM_COLUMNS,
    UNCHECKED,
    all_unchecked,
    count_statuses,
)
from evalstrata.stages.build import Build

# Not a param: where a scan runs has no bearing on its result.
SCHEDULER_VARIABLE = "EVALSTRATA_SCHEDULER"


def run(build: Build) -> None:
    if locations := corpus_locations(build.project):
        verdicts, corpus = _scan(build, locations)
    else:
        verdicts, corpus = all_unchecked(build.table("ingest", ["id"])["id"]), None
    build.write(verdicts)
    counts = count_statuses(verdicts)
    build.finish(counts=counts, corpus=corpus)
    if corpus is None:
        say(f"contamination: no corpus, so all {counts[UNCHECKED]:,} items are unchecked")
    else:
        tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        say(f"contamination: {tally}, against {corpus['tokens']:,} tokens")


def corpus_locations(project: Project) -> list[str]:
    """The corpus's locations. Only the default folder may be empty: any other is a mistake."""
    folder = project.root / TRACKED_CORPORA
    # A pointer without its data is a corpus that was not pulled, which listing then reports.
    names = (entry.name for entry in (folder.iterdir() if folder.is_dir() else ()))
    in_use = any(name.endswith(".dvc") or not is_litter(name) for name in names)
    in_use |= not folder.is_dir() and folder.with_suffix(".dvc").is_file()
    locations = project.params.contamination.corpus
    return [each for each in locations if in_use or posixpath.normpath(each) != TRACKED_CORPORA]


def _scan(build: Build, locations: list[str]) -> tuple[pa.Table, dict[str, Any]]:
    from evalstrata.overlap.contamination.corpus import list_shards
    from evalstrata.overlap.contamination.scan import scan_shards

    project, config = build.project, build.params.contamination
    with locked(project.scratch, "contamination"):
        shards = list_shards(locations, project.root)
        scan = scan_shards(
            build.table("ingest", ITEM_COLUMNS),
            shards,
            config,
            cache=project.scratch / "contamination",
            pin=config.pin,
            scheduler=os.environ.get(SCHEDULER_VARIABLE),
        )
    if scan.reused:
        say(f"Pieces of corpus taken from an earlier scan: {scan.reused:,}.")
    if config.pin and config.pin.startswith("sha256:") and config.pin != scan.corpus["digest"]:
        raise InputError(
            f"the corpus is not the pinned one: its digest is {scan.corpus['digest']}. "
            "Restore it, or pin that digest.",
            file="params.yaml",
            field="contamination.pin",
        )
    return scan.verdicts, scan.corpus
