"""The freeze stage: the draft release, and the guard that keeps published versions as they are."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.console import say, warn
from evalstrata.core.dag import STAGES
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Manifest, Project
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.core.version import __version__
from evalstrata.files.atomic import locked
from evalstrata.release import facts
from evalstrata.release.diff import diff_manifests
from evalstrata.release.folders import staging, sweep
from evalstrata.release.items import flatten_items
from evalstrata.release.manifest import (
    FORMAT,
    ITEMS_JSONL,
    canary,
    content_digest,
    level_files,
)
from evalstrata.release.store import read_manifest
from evalstrata.release.write import write_descriptions, write_items, write_levels
from evalstrata.scoring.judge import canonical_keys
from evalstrata.scoring.prompts import protocol, render_prompts
from evalstrata.scoring.rules import scoring_rules
from evalstrata.stages.build import Build

_PART_ROWS = 65_536
_FINAL = ("answer", "also_accepted", "tags")
_COLUMNS = {
    "ingest": [name for name in ITEM_SCHEMA.names if name not in _FINAL],
    "dedup": ["family", "status as dedup_status"],
    "contamination": ["status as contamination_status"],
    "tag": ["level as candidate_level", "score", "signals", "tags"],
    "calibrate": ["level", "answer", "also_accepted"],
}


def run(build: Build) -> None:
    sample = build.table("sample", ["id", "selected", "reason"])
    stored = _released_items(build, sample)
    with locked(build.project.scratch, "freeze"), staging(build.folder) as folder:
        checksums, entries = write_items(folder, stored)
        manifest = _manifest(build, stored, sample, checksums[ITEMS_JSONL])
        manifest["items"] = entries
        if changed := changed_version(build.project, manifest):
            raise InputError(changed, file="params.yaml", field="release.version")
        write_descriptions(folder, manifest, checksums | write_levels(folder, stored, manifest))
        if build.folder.exists():
            shutil.rmtree(build.folder)
        folder.rename(build.folder)
        sweep(build.folder.parent, build.folder.name)
        build.note_output(build.folder / ITEMS_JSONL, checksums[ITEMS_JSONL])
        build.finish(**manifest)
    say(f"freeze: {len(stored):,} items in {manifest['version']}, digest {manifest['digest'][:12]}")
    if unusable := manifest["checks"]["unusable_keys"]:
        warn(f"freeze: no reply to {listed(unusable)} can be judged. Fix the key or the scorer.")


def changed_version(project: Project, draft: Manifest) -> str | None:
    """Why this draft cannot bear its version number, if that is published with other content."""
    version = draft["version"]
    record = project.release_manifests / f"{version}.json"
    if not record.is_file() or (published := read_manifest(record))["digest"] == draft["digest"]:
        return None
    diff = diff_manifests(published, draft)
    changes = [f"{count:,} {kind}" for kind, count in diff.items.counts().items() if count]
    changes += [f"{rule.name} changed" for rule in diff.rules]
    return (
        f"version {version} is published, and this build differs from it ({', '.join(changes)}). "
        "A published version never changes. Undo the change, or give release.version a new "
        f'number, say why in release.reason, and set release.parent to "{version}".'
    )


def _released_items(build: Build, sample: pa.Table) -> pa.Table:
    items = build.pool(**_COLUMNS)
    if not items["id"].equals(sample["id"]):
        raise InputError("The sample stage was built from other items. Run: dvc repro")
    items = items.filter(sample["selected"])

    def flatten(start: int) -> pa.Table:
        part = items[start : start + _PART_ROWS]
        return flatten_items(part.append_column("input", render_prompts(part, build.params.pilot)))

    with ThreadPoolExecutor(2) as threads:
        return pa.concat_tables(threads.map(flatten, range(0, len(items) or 1, _PART_ROWS)))


def _manifest(build: Build, items: pa.Table, sample: pa.Table, items_digest: str) -> Manifest:
    earlier = {stage: build.project.manifest(stage) for stage in STAGES["freeze"].after}
    parent = build.project.parent_manifest() or {"digest": None, "canary": None, "items": {}}
    spread = facts.distributions(items, earlier["tag"]["levels"])
    scoring = scoring_rules(list(spread["scorer"]), build.params.scoring)
    asked = protocol(build.params.pilot)
    digest = content_digest(items_digest, scoring, asked)
    piloted = earlier["calibrate"]["piloted_strata"]
    return {
        "format": FORMAT,
        "tool_version": __version__,
        **build.params.release.model_dump(),
        "parent_digest": parent["digest"],
        "digest": digest,
        "items_digest": items_digest,
        # One canary serves a whole line of versions, as they share most of their items.
        "canary": parent["canary"] or canary(digest),
        "counts": {"candidates": len(sample), "items": len(items)},
        "levels": list(spread["level"]),
        "level_files": level_files(spread["level"]),
        "distributions": spread,
        "scoring": scoring,
        "protocol": asked,
        **_provenance(earlier),
        "statements": earlier["audit"]["statements"],
        "checks": {
            "rejected_rows": earlier["ingest"]["counts"]["rejected"],
            "shortfalls": earlier["sample"]["shortfalls"],
            "unpiloted_strata": facts.unpiloted_strata(items, parent["items"], piloted),
            "unusable_keys": _unusable_keys(build, items),
            "blockers": earlier["audit"]["blockers"],
        },
        "removed": facts.why_absent(parent["items"], sample),
        "left_out": facts.left_out(sample),
    }


def _unusable_keys(build: Build, items: pa.Table) -> list[str]:
    keyed = items.select(["id", "scorer", "answer"]).filter(
        pc.not_equal(items["scorer"], "imported")
    )
    return keyed["id"].filter(canonical_keys(keyed, build.params.scoring).is_null()).to_pylist()


def _provenance(earlier: dict[str, Manifest]) -> dict[str, Any]:
    rules = {key: value for each in earlier.values() for key, value in each["params"].items()}
    files = {path: digest for each in earlier.values() for path, digest in each["inputs"].items()}
    return {
        "rules": {section: values for section, values in rules.items() if section != "release"},
        "built_from": {
            path: files[path]
            for path in sorted(files)
            if not path.startswith(("data/build/", "data/manifests/"))
        },
        "evidence": earlier["calibrate"]["evidence"],
        "decisions": earlier["calibrate"]["decisions"],
    }
