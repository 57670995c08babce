"""The little that commands ask of Git."""

import subprocess
from pathlib import Path

from evalstrata.core.errors import InputError


def tracked_files(root: Path) -> set[str]:
    """The paths in Git's index, relative to `root`."""
    listing = _git(root, "ls-files", "-z")
    if listing is None:
        raise InputError("not in a Git repository. Run: git init", file=root)
    return set(listing.decode(errors="surrogateescape").split("\0"))


def init_repository(root: Path) -> None:
    if _git(root, "init", "--quiet") is None:
        raise InputError("git init failed here. Run it yourself to see why.", file=root)


def commit_of(root: Path, revision: str) -> str | None:
    found = _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def file_at(root: Path, commit: str, path: str) -> bytes | None:
    """A file's bytes at a commit. `path` is relative to `root`, which may be a subfolder."""
    return _git(root, "cat-file", "blob", f"{commit}:./{path}")


def _git(root: Path, *arguments: str) -> bytes | None:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    return None if done.returncode else done.stdout
