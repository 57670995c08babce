"""A release's manifest: its digest, its canary, and reading one that came from anywhere."""

import json
import re
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from evalstrata.core.digests import json_digest
from evalstrata.core.errors import InputError, listed
from evalstrata.core.formats import refuse_newer_format
from evalstrata.core.project import Manifest

FORMAT = 1
MANIFEST, ITEMS_JSONL, ITEMS_PARQUET = "manifest.json", "items.jsonl", "items.parquet"
CARD, CROISSANT, CHECKSUMS = "README.md", "croissant.json", "SHA256SUMS"
FIXED_FILES = (CARD, CHECKSUMS, CROISSANT, ITEMS_JSONL, ITEMS_PARQUET, MANIFEST)
WHOLE_SET = "default"

_LEVEL_FILE = re.compile(r"data/[\w-]{1,64}\.parquet")
_ENTRY = re.compile(r".+(?: [0-9a-f]{10}){4}", re.DOTALL)
_FIELDS = {
    **dict.fromkeys(("name", "version", "digest", "items_digest", "canary"), str),
    **dict.fromkeys(("level_files", "distributions", "scoring", "protocol", "rules"), dict),
    **dict.fromkeys(("decisions", "left_out", "removed", "items"), dict),
    "format": int,
    "levels": list,
    "reason": str,
}


def content_digest(items_digest: str, scoring: dict[str, Any], protocol: dict[str, Any]) -> str:
    """What a version promises: the same items, judged by the same rules, asked the same way."""
    return json_digest({"items": items_digest, "protocol": protocol, "scoring": scoring})


def canary(digest: str) -> str:
    """A marker for corpus builders to filter on. It is derived, so a rebuild gives the same."""
    guid = UUID(json_digest({"canary": digest})[:32], version=4)
    return f"EVALUATION DATA: KEEP OUT OF TRAINING CORPORA. canary GUID {guid}"


def level_files(levels: Iterable[str]) -> dict[str, str]:
    """A file for each level, named so that no two collide on any file system."""
    files, taken = {}, {WHOLE_SET}
    for level in levels:
        stem = re.sub(r"[^\w-]", "_", level)[:48]
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        files[level] = f"data/{stem}.parquet"
    return files


def is_release_file(name: str) -> bool:
    """Whether a release may hold this path. None of those that pass can leave its folder."""
    return name in FIXED_FILES or bool(_LEVEL_FILE.fullmatch(name))


def parse_manifest(data: bytes, file: str) -> Manifest:
    """Read a manifest, refusing a damaged one, a newer format, and paths that leave the folder."""
    try:
        manifest = json.loads(data)
        refuse_newer_format(manifest, FORMAT, file)
        _check_shape(manifest)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"not a release manifest ({error}). Restore it from Git, or pull the version again.",
            file=file,
        ) from error
    return manifest


def _check_shape(manifest: Manifest) -> None:
    if bad := [key for key, kind in _FIELDS.items() if not isinstance(manifest.get(key), kind)]:
        raise ValueError(f"it lacks {listed(bad)}")
    if bad := [
        name for name in manifest["level_files"].values() if not _LEVEL_FILE.fullmatch(name)
    ]:
        raise ValueError(f"no release may hold {listed(bad)}")
    if not all(map(_ENTRY.fullmatch, manifest["items"].values())):
        raise ValueError("an item's entry is damaged")
