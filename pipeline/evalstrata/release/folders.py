"""Putting a release's folder in place in one step, and keeping it as it is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalstrata.core.errors import InputError
from evalstrata.files.atomic import PARTIAL
from evalstrata.release.manifest import CHECKSUMS, MANIFEST


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """Yield a hidden folder beside `target`, to be filled and renamed. It is removed otherwise."""
    folder = target.with_name(f".{target.name}.{os.urandom(6).hex()}{PARTIAL}")
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path, name: str = "*") -> None:
    """Remove the staging folders of runs that were killed. Hold the lock that they held."""
    for folder in parent.glob(f".{name}.*{PARTIAL}"):
        shutil.rmtree(folder, ignore_errors=True)


def files_under(folder: Path) -> list[str]:
    """Every file at or below a folder, hidden ones too, as relative paths."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def seal(folder: Path) -> None:
    """Flush every file to disk, and make it read-only."""
    for name in files_under(folder):
        with (folder / name).open("r+b") as file:
            os.fsync(file.fileno())
        (folder / name).chmod(0o444)


def refuse_inside_release(path: Path) -> None:
    """Call this before writing to a place that the user chose, or to the working directory."""
    for folder in path.resolve().parents:
        if (folder / CHECKSUMS).is_file() and (folder / MANIFEST).is_file():
            raise InputError(
                f"this would be inside the release {folder}, which must not change. "
                "Run the command from another folder, or name another place.",
                file=path,
            )
