"""Comparing two versions, Git revisions, folders or the draft."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from evalstrata.commands.git import commit_of, file_at
from evalstrata.commands.versions import DRAFT, open_version, published_versions
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Manifest, Project
from evalstrata.release.diff import NO_RELEASE, Diff, check_keys, diff_manifests
from evalstrata.release.diff_report import text_changes
from evalstrata.release.manifest import MANIFEST, parse_manifest
from evalstrata.release.store import Release, open_release, read_manifest


@dataclass
class _Side:
    manifest: Manifest
    # Called only when needed, as manifests need no access to data.
    items: Callable[[], pa.Table | None]
    fetches: bool = False


def diff(
    project: Project | None, before: str | None, after: str | None, *, text: bool = False
) -> Diff:
    """Compare two releases. `after` is by default the draft, and `before` its parent, or HEAD."""
    new = _side(project, after or DRAFT)
    old = _side(project, before or new.manifest.get("parent") or "HEAD", first=before is None)
    found = diff_manifests(old.manifest, new.manifest, _earlier_reasons(project, new.manifest))
    if text:
        tables = old.items(), new.items()
        if found.keys_unchecked:
            check_keys(found, *tables)
        found.text = text_changes(found, *tables)
    elif found.keys_unchecked and not (old.fetches or new.fetches):
        # Without the data, the diff goes on saying that these keys are unchecked.
        with suppress(InputError):
            check_keys(found, old.items(), new.items())
    return found


def _side(project: Project | None, ref: str, *, first: bool = False) -> _Side:
    versions = published_versions(project) if project else []
    if ref not in (DRAFT, *versions) and _holds_manifest(path := Path(ref)):
        return _side_of(
            read_manifest(path), lambda: open_release(path if path.is_dir() else path.parent)
        )
    if project is None:
        raise InputError(
            f"{ref!r} is not a release folder. Name two folders, or change to the dataset "
            "repository to compare its versions, revisions and draft."
        )
    if ref == DRAFT:
        path = project.manifest_path("freeze")
        if not path.is_file():
            raise InputError("not built yet. Run: dvc repro", file=project.relative(path))
        manifest = read_manifest(path)
    elif ref in versions:
        manifest = read_manifest(project.release_manifests / f"{ref}.json")
    elif commit := commit_of(project.root, ref):
        return _revision(project, ref, commit)
    elif first and ref == "HEAD":
        return _Side(NO_RELEASE, lambda: None)
    else:
        hint = suggest(ref, [DRAFT, *versions])
        raise InputError(f"{ref!r} is not a version, a Git revision or a release folder. {hint}")
    return _side_of(manifest, lambda: open_version(project, ref))


def _holds_manifest(path: Path) -> bool:
    return (path / MANIFEST).is_file() or (path.suffix == ".json" and path.is_file())


def _side_of(manifest: Manifest, release: Callable[[], Release]) -> _Side:
    def items() -> pa.Table:
        opened = release()
        if opened.digest != manifest["digest"]:
            raise InputError(
                "is not what its manifest describes. Run: dvc checkout", file=opened.folder
            )
        return opened.items

    return _Side(manifest, items)


def _revision(project: Project, ref: str, commit: str) -> _Side:
    """The draft as it was committed. A commit from before the first build has no items."""
    path = project.relative(project.manifest_path("freeze"))
    data = file_at(project.root, commit, path)
    if data is None:
        return _Side(NO_RELEASE, lambda: None)

    def items() -> pa.Table:
        from evalstrata.commands.pull import fetch_folder, repository

        with TemporaryDirectory() as folder, repository(str(project.root), commit) as files:
            fetch_folder(files, project.relative(project.build("freeze")), Path(folder))
            return open_release(Path(folder)).items

    return _Side(parse_manifest(data, f"{ref}:{path}"), items, fetches=True)


def _earlier_reasons(project: Project | None, manifest: Manifest) -> dict[str, str]:
    """Why each ancestor of this release removed items; the latest removal counts."""
    unseen = set(published_versions(project)) if project else set()
    reasons: dict[str, str] = {}
    while project and (parent := manifest.get("parent")) in unseen:
        unseen.remove(parent)
        manifest = read_manifest(project.release_manifests / f"{parent}.json")
        reasons = manifest["removed"] | reasons
    return reasons
