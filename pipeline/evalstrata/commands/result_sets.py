"""What results are read on: a release or the candidate pool, and the errata laid over it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.versions import open_version, published_versions
from evalstrata.core.columns import Mask, has_label, mask
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project
from evalstrata.evidence.decisions import REKEY
from evalstrata.release.errata import (
    CORRECTED,
    EDITED,
    WITHDRAWN,
    Erratum,
    apply_errata,
    read_errata,
)
from evalstrata.release.fingerprints import Fingerprint
from evalstrata.release.store import Release, read_manifest
from evalstrata.results.itemset import ItemSet, Overlay
from evalstrata.scoring.rules import scoring_rules

_FACTS = ("name", "version", "digest", "parent", "scoring", "protocol")


def open_set(project: Project | None, ref: str | None, verdicts: str | None = None) -> ItemSet:
    return preferring(release_set(open_version(project, ref)), verdicts)


def preferring(itemset: ItemSet, verdicts: str | None) -> ItemSet:
    """The set with another `scoring.prefer`, if one is given."""
    if verdicts is None:
        return itemset
    if verdicts not in ("imported", "ours"):
        raise InputError(f"Verdicts are 'imported' or 'ours', not {verdicts!r}.")
    return replace(itemset, scoring=itemset.scoring.model_copy(update={"prefer": str(verdicts)}))


def corrected_keys(release: Release) -> Mask:
    """The items whose key is a reviewer's or an erratum's, and not their source's."""
    decisions = release.manifest["decisions"]["applied"]
    decided = pa.array([each["id"] for each in decisions if each["action"] == REKEY], pa.string())
    return mask(pc.is_in(release.items["id"], decided)) | has_label(
        release.items["flags"], CORRECTED
    )


def release_set(release: Release) -> ItemSet:
    manifest = release.manifest
    return ItemSet(
        release.items,
        release.levels,
        release.scoring,
        title=f"{manifest['name']} {release.version}",
        facts={name: manifest[name] for name in _FACTS},
        fingerprints=manifest["items"],
        corrected=corrected_keys(release),
    )


def rule_drift(itemset: ItemSet) -> list[str]:
    """A sentence for each scorer that this tool runs otherwise than the release records."""
    recorded = itemset.facts.get("scoring", {})
    return [
        f"{itemset.title} was frozen with version {recorded[name]['version']} of the scorer "
        f"{name}; replies here were judged with version {rule['version']}."
        for name, rule in scoring_rules(recorded, itemset.scoring).items()
        if rule["version"] != recorded[name]["version"]
    ]


def reworded_ids(project: Project | None, itemset: ItemSet) -> list[str]:
    """Items that an erratum edited or, if the project can tell, that its parent asked otherwise."""
    items, facts = itemset.items, itemset.facts
    ids = items["id"].filter(has_label(items["flags"], EDITED)).to_pylist()
    if project and facts.get("parent") in published_versions(project):
        old = read_manifest(project.release_manifests / f"{facts['parent']}.json")["items"]
        entries = ((name, old.get(name, now), now) for name, now in itemset.fingerprints.items())
        ids += [
            name
            for name, was, now in entries
            if was != now and Fingerprint.parse(was).question != Fingerprint.parse(now).question
        ]
    return ids


def find_errata(project: Project | None, path: Path | None) -> list[Erratum]:
    """The entries of the file that was named, or else of the project's."""
    if path is not None and not path.is_file():
        raise InputError("there is no such errata file. Check the path.", file=path)
    path = path or (project.errata if project else None)
    return read_errata(path) if path else []


def overlay_errata(itemset: ItemSet, errata: Sequence[Erratum]) -> tuple[Overlay | None, list[str]]:
    """The set under its own version's errata, if they change it; and sentences that say so."""
    version = itemset.facts.get("version")
    own = [entry for entry in errata if version in (None, entry.version)]
    overlay, notes = _overlay(itemset.items, own), []
    if overlay:
        notes.append(
            f"Errata applied: {overlay.rekeyed.sum():,} key(s) corrected, "
            f"{overlay.withdrawn.sum():,} item(s) withdrawn, and {overlay.edited.sum():,} "
            "question(s) edited and marked for a rerun."
        )
    corrected = overlay.items if overlay else itemset.items
    if len(own) < len(errata) and _overlay(corrected, errata):
        notes.append(
            f"Errata recorded for other versions would also change items of {version}, and were "
            f"not applied. If they hold here, use: evalstrata errata add --release {version}"
        )
    return overlay, notes


def _overlay(items: pa.Table, errata: Sequence[Erratum]) -> Overlay | None:
    if not errata:
        return None
    corrected = apply_errata(items, errata)
    overlay = Overlay.between(items, corrected, has_label(corrected["flags"], WITHDRAWN))
    fresh = overlay.withdrawn & ~has_label(items["flags"], WITHDRAWN)
    return overlay if (overlay.rekeyed | overlay.edited | fresh).any() else None
