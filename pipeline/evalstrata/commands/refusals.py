"""The reasons not to publish a draft, each with its remedy."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from evalstrata.commands.git import tracked_files
from evalstrata.commands.versions import DRAFT, published_versions
from evalstrata.core.dag import STAGES
from evalstrata.core.errors import listed
from evalstrata.core.project import Manifest, Project
from evalstrata.files.folders import files_in
from evalstrata.release.facts import STRATUM
from evalstrata.release.store import read_manifest
from evalstrata.sampling.shortfalls import shortfall_text
from evalstrata.stages.freeze import changed_version


def firm_refusals(project: Project, draft: Manifest) -> Iterator[str]:
    """What no waiver passes."""
    version = draft["version"]
    if changed := changed_version(project, draft):
        yield changed
    taken = {name.casefold(): name for name in (DRAFT, *published_versions(project))}
    if (
        version == DRAFT
        or taken.get(version.casefold(), version) != version
        or version.endswith(".dvc")
    ):
        yield f"The version {version} could be taken for another name. Change release.version."
    if not draft["reason"].strip():
        yield "There is no reason for this version. Write one in release.reason."
    elif draft["parent"] and draft["reason"] == _parent_reason(project, draft["parent"]):
        yield "release.reason is still the parent version's. Say what changed in this one."
    if not draft["items"]:
        yield "The draft has no items. data/manifests/sample.json says why each was left out."
    yield from (f"The audit blocks it: {blocker}" for blocker in draft["checks"]["blockers"])


def waivable_refusals(draft: Manifest) -> dict[str, str]:
    """What `--waive` passes: each fact, which the release then records, and its remedy."""
    checks, found = draft["checks"], {}
    if rejected := checks["rejected_rows"]:
        found[f"Rows rejected at ingest: {rejected:,}."] = "Fix them; evalstrata check lists them."
    if shortfalls := checks["shortfalls"]:
        fact = f"Quotas not met: {len(shortfalls):,}."
        found[fact] = " ".join(map(shortfall_text, shortfalls[:5]))
    if strata := checks["unpiloted_strata"]:
        names = listed("/".join(stratum[key] for key in STRATUM) for stratum in strata)
        count = sum(stratum["new_items"] for stratum in strata)
        fact = f"New items in strata that no pilot has covered: {count:,} ({names})."
        found[fact] = "Run evalstrata pilot plan, and then pilot run or pilot import."
    return found


def untracked_inputs(project: Project, in_dvc: list[Path]) -> Iterator[str]:
    """Inputs that neither Git nor DVC holds, so that nobody else could rebuild the version."""
    declared = {project.root / path for stage in STAGES.values() for path in stage.inputs}
    declared.remove(project.release_manifests)
    files = [file for path in declared for file in ([path] if path.is_file() else files_in(path))]
    in_git = tracked_files(project.root)
    untracked = sorted(
        project.relative(file)
        for file in files
        if not any(map(file.is_relative_to, in_dvc))
        # Git holds a link, and not what it points to.
        and project.relative(file.resolve()) not in in_git
    )
    if untracked:
        yield (
            f"Neither Git nor DVC tracks {listed(map(shlex.quote, untracked))}, so nobody could "
            "rebuild this version. Run dvc add on what is large or secret, and then: git add data"
        )


def _parent_reason(project: Project, parent: str) -> str | None:
    record = project.release_manifests / f"{parent}.json"
    return read_manifest(record)["reason"] if record.is_file() else None
