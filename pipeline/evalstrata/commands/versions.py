"""Finding the release that a command's argument names."""

from pathlib import Path

from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Project
from evalstrata.release.store import Release, open_release
from evalstrata.release.verify import Verification, verify_release

DRAFT = "draft"


def published_versions(project: Project) -> list[str]:
    return sorted(path.stem for path in project.release_manifests.glob("*.json"))


def project_here(start: Path | None = None) -> Project | None:
    """The project around a folder, for commands that also work outside one."""
    try:
        return Project.find(start)
    except InputError:
        return None


def verify_version(project: Project | None, ref: str) -> Verification:
    """Verify a folder or else a version; one in data/releases also against its record in Git."""
    # `pull` names its folder after the version, and that copy is then the one in question.
    folder = Path(ref) if Path(ref).is_dir() else version_folder(project, ref)
    place, record = folder.resolve(), None
    owner = project_here(place)
    if owner and place.parent == owner.releases and place.name in published_versions(owner):
        record = (owner.release_manifests / f"{place.name}.json").read_bytes()
    return verify_release(folder, record)


def open_version(project: Project | None, ref: str | None) -> Release:
    """Open the draft (None or `draft`), a published version, or a release folder.

    With no project, the one around the working directory is used if `ref` needs it.
    """
    return open_release(version_folder(project, ref))


def version_folder(project: Project | None, ref: str | None) -> Path:
    ref, project = DRAFT if ref is None else ref, project or project_here()
    names = [DRAFT, *published_versions(project)] if project else []
    if ref != DRAFT and ref not in names:
        if Path(ref).is_dir():
            return Path(ref)
        hint = suggest(ref, names) if names else "Name a release's folder."
        raise InputError(f"{ref!r} is neither a published version nor a folder. {hint}")
    if project is None:
        raise InputError(
            "There is no draft here, outside a dataset repository. Change to one, or name a "
            "release that you have pulled: --release FOLDER"
        )
    if ref == DRAFT:
        folder, remedy = project.build("freeze"), "not built yet. Run: dvc repro"
    else:
        folder = project.releases / ref
        remedy = f"published, but not fetched. Run: dvc pull {project.relative(folder)}.dvc"
    if not folder.is_dir():
        raise InputError(remedy, file=project.relative(folder))
    return folder
