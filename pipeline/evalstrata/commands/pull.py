"""Fetching a release through DVC, and verifying it before anyone can read it."""

import atexit
import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evalstrata.core.config.base import safe_name
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.release.errata import read_errata
from evalstrata.release.folders import refuse_inside_release, seal, staging
from evalstrata.release.manifest import MANIFEST, is_release_file
from evalstrata.release.verify import Verification, verify_release

_RECORDS = "data/manifests/releases"
ERRATA = "data/errata.yaml"
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class Pulled(Verification):
    errata: int | None
    """How many corrections the repository has for this version; None if they cannot be read."""


def pull(
    repo: str,
    version: str,
    out: Path | None = None,
    *,
    rev: str | None = None,
    remote: str | None = None,
    digest: str | None = None,
) -> Pulled:
    """Fetch a published version into the folder `out`, which appears whole or not at all."""
    try:
        safe_name(version)
    except ValueError as error:
        raise InputError(f"{error}.", field="version") from error
    out = (out or Path(version)).resolve()
    refuse_inside_release(out)
    with repository(repo, rev, remote) as files:
        record = _record(files, version)
        errata = _count_errata(files, version)
        found = _fetch(files, version, record, out, digest) if _is_free(out) else None
    return Pulled(**vars(found or _already_there(out, record, digest)), errata=errata)


@contextmanager
def repository(repo: str, rev: str | None = None, remote: str | None = None) -> Iterator[Any]:
    """The files of a repository, those in Git and those in DVC alike."""
    from dvc.api import DVCFileSystem
    from dvc.repo.open_repo import clean_repos

    # DVC keeps its clones for the life of the process, and only its own command removes them.
    atexit.unregister(clean_repos)
    atexit.register(clean_repos)
    files = DVCFileSystem(repo, rev=rev, remote=remote)
    try:
        yield files
    except InputError:
        raise
    # Git's and each storage's client raise errors of their own, with no common base.
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        causes = ": ".join(filter(None, map(str, (error, error.__cause__ or ""))))
        problem = f"Could not read {repo} ({type(error).__name__}: {causes})."
        remedy = "Check the address, your access to its DVC remote, and that dvc push was run."
        raise InputError(f"{_CREDENTIALS.sub('', problem)} {remedy}") from None
    finally:
        files.close()


def fetch_folder(files: Any, path: str, folder: Path) -> None:
    """Copy a release's files one by one, as a remote's listing could name any path at all."""
    names = [found.removeprefix(f"/{path}/") for found in files.find(f"/{path}")]
    if not names:
        raise FileNotFoundError(f"{path} is not in its DVC remote")
    if strange := [name for name in names if not is_release_file(name)]:
        raise InputError(f"lists {listed(strange)}, which no release may hold.", file=path)
    for name in names:
        files.get_file(f"/{path}/{name}", str(folder / name))


def _fetch(
    files: Any, version: str, record: bytes, out: Path, digest: str | None
) -> Verification | None:
    """None if another pull filled `out` first."""
    with staging(out) as folder:
        fetch_folder(files, f"data/releases/{version}", folder)
        found = verify_release(folder, record)
        found.require_intact("The remote's copy is damaged: tell its publisher.")
        found.require_digest(digest)
        if found.version != version:
            raise InputError(f"The release filed as {version} is version {found.version}.")
        seal(folder)
        return found if _placed(folder, out) else None


def _already_there(out: Path, record: bytes, digest: str | None) -> Verification:
    if not (out / MANIFEST).is_file() or (out / MANIFEST).read_bytes() != record:
        raise InputError("is in use. Name a new folder with -o.", file=out)
    found = verify_release(out)
    found.require_intact(f"Remove {out}, and pull again.")
    found.require_digest(digest)
    return found


def _count_errata(files: Any, version: str) -> int | None:
    if not files.exists(f"/{ERRATA}"):
        return 0
    with TemporaryDirectory() as folder:
        copy = Path(folder, "errata.yaml")
        try:
            files.get_file(f"/{ERRATA}", str(copy))
            return sum(entry.version == version for entry in read_errata(copy))
        except (InputError, FileNotFoundError):
            return None


def _record(files: Any, version: str) -> bytes:
    names = [Path(name) for name in files.find(f"/{_RECORDS}")]
    versions = [name.stem for name in names if name.suffix == ".json"]
    if version not in versions:
        raise InputError(
            f"Version {version} is not published there, or not yet committed and pushed. "
            + suggest(version, versions)
        )
    return files.cat_file(f"/{_RECORDS}/{version}.json")


def _is_free(out: Path) -> bool:
    # Replacing the working directory would strand the user's shell.
    return not out.exists() or (out.is_dir() and not any(out.iterdir()) and out != Path.cwd())


def _placed(folder: Path, out: Path) -> bool:
    """Rename, unless another pull got there first."""
    try:
        if out.exists():
            out.rmdir()
        folder.rename(out)
    except OSError:
        if (out / MANIFEST).is_file():
            return False
        raise
    return True
