"""Opening a release folder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Manifest
from evalstrata.release.checksums import hash_files, read_checksums
from evalstrata.release.items import restore_items
from evalstrata.release.manifest import ITEMS_PARQUET, MANIFEST, parse_manifest

if TYPE_CHECKING:
    from evalstrata.core.config.scoring import ScoringConfig


@dataclass
class Release:
    """A draft or a published version."""

    folder: Path
    manifest: Manifest

    @cached_property
    def items(self) -> pa.Table:
        """The items in RELEASE_SCHEMA, which extends ITEM_SCHEMA, sorted by id."""
        return restore_items(pq.ParquetFile(self.folder / ITEMS_PARQUET).read())

    @property
    def digest(self) -> str:
        return self.manifest["digest"]

    @property
    def version(self) -> str:
        return self.manifest["version"]

    @property
    def levels(self) -> list[str]:
        """The levels that hold items, easiest first, and then `unrated` if it does."""
        return self.manifest["levels"]

    @cached_property
    def scoring(self) -> ScoringConfig:
        from evalstrata.core.config.scoring import ScoringConfig

        return ScoringConfig.model_validate(self.manifest["rules"]["scoring"])


def read_manifest(path: Path) -> Manifest:
    """The manifest in a file, or in a release folder."""
    file = path / MANIFEST if path.is_dir() else path
    if not file.is_file():
        raise InputError(
            f"not a release: {MANIFEST} is missing. Check the path, or pull it again.",
            file=path,
        )
    return parse_manifest(file.read_bytes(), str(file))


def open_release(folder: Path) -> Release:
    """Open a release whose manifest and items still match their checksums."""
    manifest = read_manifest(folder)
    recorded, needed = read_checksums(folder) or {}, (MANIFEST, ITEMS_PARQUET)
    found = hash_files(folder, (name for name in needed if (folder / name).is_file()))
    if bad := [name for name in needed if found.get(name, "") != recorded.get(name)]:
        raise InputError(
            f"{listed(bad)} changed since the release was written. Rebuild or pull it again; "
            "evalstrata verify names the changes.",
            file=folder,
        )
    return Release(folder, manifest)
