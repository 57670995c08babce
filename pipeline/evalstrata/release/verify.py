"""Checking a release folder offline: its files' bytes, and then what they hold."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.digests import canonical_json
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Manifest
from evalstrata.release.checksums import hash_files, read_checksums
from evalstrata.release.fingerprints import Fingerprint, canonical_form, whole_hash
from evalstrata.release.folders import files_under
from evalstrata.release.items import CONTENT_COLUMNS, STORED_SCHEMA, level_table
from evalstrata.release.manifest import (
    CHECKSUMS,
    FIXED_FILES,
    ITEMS_JSONL,
    ITEMS_PARQUET,
    MANIFEST,
    content_digest,
)
from evalstrata.release.store import read_manifest


@dataclass(frozen=True)
class Problem:
    """A file, or an item in it, that is `changed`, `missing` or `added`."""

    kind: str
    file: str
    item: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.file}" + (f", item {self.item}" if self.item else "")


@dataclass(frozen=True)
class Verification:
    """What the manifest claims, and every way in which the folder departs from it."""

    name: str
    version: str
    digest: str
    items: int
    problems: list[Problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def require_intact(self, remedy: str) -> None:
        if self.problems:
            what = f"{self.name} {self.version}"
            raise InputError(f"{what} fails verification ({listed(self.problems)}). {remedy}")

    def require_digest(self, digest: str | None) -> None:
        """Raise unless the release is the one that a user pinned, if they pinned one."""
        if digest is not None and (len(digest) < 12 or not self.digest.startswith(digest.lower())):
            raise InputError(
                f"{self.name} {self.version} has the digest {self.digest}, not {digest}. Check "
                "the version, and give at least the digest's first 12 digits."
            )


def verify_release(folder: Path, record: bytes | None = None) -> Verification:
    """Check a folder against itself and, if given, the manifest that Git holds for it."""
    if not folder.is_dir():
        raise InputError("not a folder. Name a release's folder.", file=folder)
    manifest = read_manifest(folder)
    expected = {*FIXED_FILES, *manifest["level_files"].values()}
    present = {name for name in expected if (folder / name).is_file()}
    found = hash_files(folder, sorted(present - {CHECKSUMS}))
    problems = [
        *(Problem("missing", name) for name in sorted(expected - present)),
        *(Problem("added", name) for name in files_under(folder) if name not in expected),
        *(_changed_bytes(folder, found, expected) if CHECKSUMS in present else ()),
        *_changed_content(folder, manifest, found),
    ]
    claims = (manifest[key] for key in ("items_digest", "scoring", "protocol"))
    recorded = record is None or record == (folder / MANIFEST).read_bytes()
    if content_digest(*claims) != manifest["digest"] or not recorded:
        problems.append(Problem("changed", MANIFEST))
    facts = manifest["name"], manifest["version"], manifest["digest"], len(manifest["items"])
    return Verification(*facts, list(dict.fromkeys(problems)))


def _changed_bytes(folder: Path, found: dict[str, str], expected: set[str]) -> list[Problem]:
    recorded = read_checksums(folder)
    if recorded is None or {*recorded, CHECKSUMS} != expected:
        return [Problem("changed", CHECKSUMS)]
    return [Problem("changed", name) for name in found if found[name] != recorded[name]]


def _changed_content(folder: Path, manifest: Manifest, found: dict[str, str]) -> Iterator[Problem]:
    """Checksums can be rewritten along with a file; the content digest cannot."""
    if ITEMS_JSONL in found and found[ITEMS_JSONL] != manifest["items_digest"]:
        yield Problem("changed", ITEMS_JSONL)
        yield from _item_problems(ITEMS_JSONL, manifest["items"], _jsonl_entries(folder))
    stored = None
    if ITEMS_PARQUET in found:
        stored = _read(folder / ITEMS_PARQUET, STORED_SCHEMA.names)
        digest, entries = _canonical(stored)
        if digest != manifest["items_digest"]:
            stored = None
            yield Problem("changed", ITEMS_PARQUET)
            yield from _item_problems(ITEMS_PARQUET, manifest["items"], entries)
        elif entries is not None and entries != list(manifest["items"].items()):
            yield Problem("changed", MANIFEST)
            yield from _item_problems(MANIFEST, dict(entries), list(manifest["items"].items()))
    for level, name in manifest["level_files"].items():
        if name in found:
            yield from _level_problems(folder, manifest, level, stored)


def _level_problems(
    folder: Path, manifest: Manifest, level: str, stored: pa.Table | None
) -> Iterator[Problem]:
    name = manifest["level_files"][level]
    rows = _read(folder / name, [*CONTENT_COLUMNS, "canary"])
    if stored and rows and rows.equals(level_table(stored, level, manifest["canary"])):
        return
    wanted = {
        item: entry
        for item, entry in manifest["items"].items()
        if Fingerprint.parse(entry).level == level
    }
    problems = _item_problems(name, wanted, _canonical(rows)[1])
    if problems or stored or rows is None:
        yield from [Problem("changed", name), *problems]


def _read(path: Path, columns: list[str]) -> pa.Table | None:
    """A data file, or None if it can no longer be read as items."""
    kinds = dict(zip(STORED_SCHEMA.names, STORED_SCHEMA.types, strict=True))
    schema = pa.schema((name, kinds.get(name, pa.string())) for name in columns)
    try:
        table = pq.ParquetFile(path).read().cast(schema)
        table.validate(full=True)
        # A score that JSON cannot spell was not written by us.
        canonical_json(table["score"].unique().to_pylist())
    except (pa.ArrowException, OSError, ValueError):
        return None
    return None if table["id"].null_count or table["level"].null_count else table


def _canonical(stored: pa.Table | None) -> tuple[str | None, list[tuple[str, str]] | None]:
    return (None, None) if stored is None else canonical_form(stored)


def _jsonl_entries(folder: Path) -> list[tuple[str, str]]:
    entries = []
    with (folder / ITEMS_JSONL).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                name = str(json.loads(line)["id"])
            except (ValueError, KeyError, TypeError, RecursionError):
                name = f"on line {number}"
            entries.append((name, whole_hash(line)))
    return entries


def _item_problems(
    file: str, wanted: dict[str, str], found: list[tuple[str, str]] | None
) -> list[Problem]:
    """Compare entries. Those found may be cut short at the front, down to their last hash."""
    if found is None:
        return []
    left, problems = dict(wanted), []
    for item, entry in found:
        if item not in left:
            problems.append(Problem("added", file, item))
        elif not left.pop(item).endswith(entry):
            problems.append(Problem("changed", file, item))
    return problems + [Problem("missing", file, item) for item in left]
