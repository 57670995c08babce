"""The contamination stage: look for every item in the training text."""

from evalstrata.core.console import say
from evalstrata.overlap.verdicts import all_unchecked, count_statuses
from evalstrata.stages.build import Build


def run(build: Build) -> None:
    verdicts = all_unchecked(build.table("ingest", ["id"])["id"])
    build.write(verdicts)
    build.finish(counts=count_statuses(verdicts), corpus=None)
    say(f"No corpus in data/corpora, so all {len(verdicts):,} items are unchecked.")
