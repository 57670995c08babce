"""A corpus's files, local or remote, and the pieces in which they are scanned."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import fsspec
from fsspec.implementations.local import LocalFileSystem

from evalstrata.core.config.contamination import without_secrets
from evalstrata.core.errors import InputError
from evalstrata.files.folders import is_litter

PIECE_BYTES = 64 * 2**20
SPLITTABLE = (".jsonl", ".ndjson", ".parquet", ".txt")
# What local disks, S3, GCS, Azure, HTTP, Hugging Face and SFTP change when a file is rewritten.
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "mtime", "created", "Last-Modified")
# Left by Spark and Hadoop beside their shards.
_MARKERS = ("_SUCCESS", "_metadata", "_common_metadata")
_LONGEST_PATH = 4096
_LOCATION = re.compile(
    r"(?a)[\w.~:*-]*[/\\]\S*|.*\.(jsonl?|ndjson|parquet|txt|gz|zstd?|bz2|xz|lz4)"
)


class Shard(NamedTuple):
    name: str
    """As results and messages spell it: relative to the project, and without credentials."""
    system: Any
    path: str
    size: int | None
    version: str | None
    """Changes with the content, where the store says enough to tell."""


class Piece(NamedTuple):
    """The records of a shard that start from byte `start` and before `stop`."""

    shard: Shard
    start: int = 0
    stop: int | None = None


def is_location(value: object) -> bool:
    """Whether a value names files rather than being training text, even if they are not there."""
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    if len(value) > _LONGEST_PATH or not value.isprintable():
        return False
    return bool(_LOCATION.fullmatch(value)) or os.path.lexists(value)


def list_shards(locations: Sequence[str], root: Path) -> list[Shard]:
    """Every file that the paths, folders, globs and URLs name, once each and in order of name."""
    shards: dict[str, Shard] = {}
    for location in locations:
        with naming(location):
            found = list(_list(location, root))
        if not found:
            raise InputError(
                "there are no corpus files here. Correct the path, or fetch them (dvc pull).",
                file=without_secrets(location),
            )
        shards |= {shard.name: shard for shard in found}
    return [shards[name] for name in sorted(shards)]


def _list(location: str, root: Path) -> Iterator[Shard]:
    if "://" in location:
        # A listing that an earlier call left in memory would hide new shards.
        system, path = fsspec.core.url_to_fs(location)
        system.invalidate_cache()
    else:
        system, path = LocalFileSystem(), (root / Path(location).expanduser()).as_posix()
    if not system.exists(path) and glob.has_magic(location):
        if "://" not in location and not Path(location).expanduser().is_absolute():
            path = f"{glob.escape(root.as_posix())}/{location}"
        matches = system.glob(path, detail=True)
        matches = {name: info for name, info in matches.items() if not _is_clutter(name, path)}
    else:
        matches = {path: system.info(path)} if system.exists(path) else {}
    files = {name: info for top, info in matches.items() for name, info in _walk(system, top, info)}
    for name, info in files.items():
        if isinstance(system, LocalFileSystem):
            inside = Path(name).is_relative_to(root)
            shown = Path(name).relative_to(root).as_posix() if inside else name
        else:
            shown = without_secrets(system.unstrip_protocol(name))
        yield Shard(shown, system, name, info["size"], _version(info))


def _walk(system: Any, path: str, info: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Unlike fsspec's `find`, this follows links and does not pass over what it cannot list."""
    if info.get("islink") or info["type"] == "other":
        info = _info(system, path)
    if info["type"] != "directory":
        yield path, info
        return
    entries = {entry["name"].rstrip("/"): entry for entry in system.ls(path, detail=True)}
    for name, entry in entries.items():
        if name.endswith(".dvc") and name.removesuffix(".dvc") not in entries:
            raise InputError("this part of the corpus is not here. Run: dvc pull", file=name)
        if name != path.rstrip("/") and not _is_clutter(name, path):
            yield from _walk(system, name, entry)


def _info(system: Any, path: str) -> dict[str, Any]:
    system.invalidate_cache()
    is_local = isinstance(system, LocalFileSystem)
    return system.info(Path(path).resolve(strict=True) if is_local else path)


def _is_clutter(name: str, asked_for: str) -> bool:
    below = set(PurePosixPath(name).parts) - set(PurePosixPath(asked_for).parts)
    return any(is_litter(part) or part in _MARKERS for part in below)


def _version(info: dict[str, Any]) -> str | None:
    marks = [str(info[key]) for key in _VERSION_KEYS if info.get(key)]
    return " ".join([str(info["size"]), *marks]) if marks else None


def split(shard: Shard) -> list[Piece]:
    """Cut a big shard up, where reading can start in the middle. Compressed streams stay whole."""
    size = shard.size or 0
    # A web server need not honour a request for a range.
    if not shard.path.lower().endswith(SPLITTABLE) or shard.name.startswith(("http:", "https:")):
        return [Piece(shard)]
    starts = range(0, max(size, 1), PIECE_BYTES)
    return [Piece(shard, at, at + PIECE_BYTES if at != starts[-1] else None) for at in starts]


def require_unchanged(shard: Shard) -> None:
    """Guard against a file that was rewritten, or that a worker sees in another state."""
    if shard.version and _version(_info(shard.system, shard.path)) != shard.version:
        raise InputError("it changed during the scan. Run the command again.", file=shard.name)


@contextmanager
def naming(location: str) -> Iterator[None]:
    """Name the file in a failure to list or read it. Every store and codec has its own errors."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(map(without_secrets, f"{type(error).__name__}: {error}".split()))
        raise InputError(
            f"cannot be read ({reason}). Repair or remove it, or restore access, and run again.",
            file=without_secrets(location),
        ) from None
