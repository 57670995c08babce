"""Sealing the draft as a published version.

The folder appears in one rename, and that is the moment of publication. Its pointer and record
follow at once; if they are cut off, the next run writes them from the folder.
"""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from evalstrata.commands.dvc_repo import DvcRepo, open_dvc
from evalstrata.commands.refusals import firm_refusals, untracked_inputs, waivable_refusals
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Manifest, Project
from evalstrata.files.atomic import locked, write_bytes, write_text
from evalstrata.release.checksums import hash_files
from evalstrata.release.folders import seal, staging, sweep
from evalstrata.release.manifest import ITEMS_JSONL, ITEMS_PARQUET, MANIFEST
from evalstrata.release.store import read_manifest
from evalstrata.release.verify import verify_release
from evalstrata.release.write import write_descriptions

_SHARED = (
    *(".dvc", ".dvcignore", ".gitattributes", ".github", ".gitignore"),
    *("data", "dvc.lock", "dvc.yaml", "params.schema.json", "params.yaml", "reports"),
)


@dataclass
class Published:
    """`new` is false if the version was there already. `share` holds shell commands."""

    name: str
    version: str
    digest: str
    items: int
    folder: str
    new: bool
    waived: list[str]
    share: list[str]


@dataclass
class _Places:
    folder: Path
    pointer: Path
    record: Path

    @classmethod
    def of(cls, project: Project, version: str) -> "_Places":
        pointer, record = f"{version}.dvc", f"{version}.json"
        releases = project.releases
        return cls(releases / version, releases / pointer, project.release_manifests / record)


def publish(project: Project, waive: str | None = None) -> Published:
    """Publish the draft, or raise one error that lists every reason not to."""
    if waive is not None and not waive.strip():
        raise InputError("--waive needs a reason, which the release will record.")
    with locked(project.scratch, "publish"), open_dvc(project) as dvc:
        _finish_interrupted(project, dvc)
        places = _Places.of(project, project.params.release.version)
        new = not places.record.exists()
        draft = _approved_draft(project, dvc, places, waive)
        if new:
            _seal_draft(project, dvc, places, draft, waive)
        elif places.folder.exists():
            restore = f"Restore it: dvc checkout --force {project.relative(places.pointer)}"
            verify_release(places.folder, places.record.read_bytes()).require_intact(restore)
        dvc.note_records()
        manifest = read_manifest(places.record)
        waiver = manifest["publication"]["waiver"]
        return Published(
            name=manifest["name"],
            version=manifest["version"],
            digest=manifest["digest"],
            items=len(manifest["items"]),
            folder=project.relative(places.folder),
            new=new,
            waived=waiver["waived"] if waiver else [],
            share=_share_commands(project, manifest, dvc.has_remote),
        )


def _finish_interrupted(project: Project, dvc: DvcRepo) -> None:
    sweep(project.releases)
    for manifest in sorted(project.releases.glob(f"[!.]*/{MANIFEST}")):
        places = _Places.of(project, manifest.parent.name)
        if places.pointer.exists() and places.record.exists():
            continue
        found = verify_release(places.folder, _bytes_if_any(places.record))
        if found.version == places.folder.name and "publication" in read_manifest(manifest):
            found.require_intact(
                f"Restore {project.relative(places.folder)} from a remote or a backup."
            )
            _register(places, dvc.store(places.folder, places.pointer))


def _approved_draft(project: Project, dvc: DvcRepo, places: _Places, waive: str | None) -> Manifest:
    published = places.record.exists()
    # A run that was cut off may not have told dvc.lock of its record. The guard is repeated here.
    excused = [project.relative(project.release_manifests)] if published else []
    changes = [path for path in dvc.changes() if path not in excused]
    refusals = [*untracked_inputs(project, dvc.tracked_paths()), *_occupied(project, places)]
    if changes:
        stale = f"The draft is out of date ({listed(changes, 4)} changed). Run: dvc repro"
        refusals.insert(0, stale)
    path = project.manifest_path("freeze")
    draft = read_manifest(path) if path.is_file() else None
    if draft and draft["version"] == places.folder.name:
        refusals += firm_refusals(project, draft)
        if waive is None and not published:
            refusals += [
                f"{fact} {remedy} Or pass it with --waive REASON."
                for fact, remedy in waivable_refusals(draft).items()
            ]
    if refusals or draft is None:
        lines = "".join(f"\n- {refusal}" for refusal in refusals)
        raise InputError(f"Version {places.folder.name} was not published:{lines}")
    return draft


def _occupied(project: Project, places: _Places) -> list[str]:
    found = [path for path in (places.folder, places.pointer) if path.exists()]
    if places.record.exists():
        lost = None if places.pointer.exists() else places.pointer
    else:
        lost = places.record if found else None
    if lost is None:
        return []
    return [
        f"This version is taken, but {project.relative(lost)} is missing. "
        "Restore that from Git, or change release.version."
    ]


def _seal_draft(
    project: Project, dvc: DvcRepo, places: _Places, draft: Manifest, waive: str | None
) -> None:
    source, waived = project.build("freeze"), list(waivable_refusals(draft))
    publication = {"waiver": {"reason": waive, "waived": waived} if waived else None}
    manifest = read_manifest(source)
    head = {key: manifest[key] for key in ("format", "name", "version")}
    data_files = [ITEMS_JSONL, ITEMS_PARQUET, *manifest["level_files"].values()]
    with staging(places.folder) as folder:
        (folder / "data").mkdir()
        for name in data_files:
            shutil.copyfile(source / name, folder / name)
        sealed = head | {"publication": publication} | manifest
        write_descriptions(folder, sealed, hash_files(folder, data_files))
        copy = verify_release(folder)
        copy.require_intact("Run: dvc repro --force freeze")
        copy.require_digest(draft["digest"])
        seal(folder)
        pointer = dvc.store(folder, places.pointer)
        _ignore_in_git(places.folder)
        folder.rename(places.folder)
    _register(places, pointer)


def _register(places: _Places, pointer: str) -> None:
    write_text(places.pointer, pointer)
    write_bytes(places.record, (places.folder / MANIFEST).read_bytes())


def _ignore_in_git(folder: Path) -> None:
    file, rule = folder.with_name(".gitignore"), f"/{folder.name}".encode()
    lines = (_bytes_if_any(file) or b"").splitlines()
    if rule not in lines:
        write_bytes(file, b"\n".join([*lines, rule, b""]))


def _bytes_if_any(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _share_commands(project: Project, manifest: Manifest, has_remote: bool) -> list[str]:
    paths = [name for name in _SHARED if (project.root / name).exists()]
    message = f"Publish {manifest['name']} {manifest['version']}"
    return [
        *([] if has_remote else ["dvc remote add --default storage /path/to/a/shared/folder"]),
        shlex.join(["git", "add", *paths]),
        shlex.join(["git", "commit", "-m", message]),
        "dvc push",
        "git push",
    ]
