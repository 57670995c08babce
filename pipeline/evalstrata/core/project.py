"""Where things are in a dataset repository."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalstrata.core.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstrata.core.config.params import Params

Manifest = dict[str, Any]


@dataclass
class Project:
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> Project:
        """The project at or above `start`, by default the working directory."""
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / "params.yaml").is_file():
                return cls(folder)
        raise InputError(
            f"There is no params.yaml in {start} or above it. Change to a dataset repository, "
            "or make one: evalstrata init DIR --from FILE"
        )

    @cached_property
    def params(self) -> Params:
        from evalstrata.core.config.params import load_params

        return load_params(self.root / "params.yaml")

    @property
    def evidence(self) -> Path:
        return self.root / "data/evidence"

    @property
    def annotations(self) -> Path:
        return self.root / "data/annotations"

    @property
    def decisions(self) -> Path:
        return self.root / "data/decisions.yaml"

    @property
    def errata(self) -> Path:
        return self.root / "data/errata.yaml"

    @property
    def releases(self) -> Path:
        return self.root / "data/releases"

    @property
    def release_manifests(self) -> Path:
        return self.root / "data/manifests/releases"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def scratch(self) -> Path:
        """Locks, journals and caches: untracked, and never part of a result."""
        return self.root / ".evalstrata"

    def build(self, stage: str) -> Path:
        return self.root / "data/build" / stage

    def manifest_path(self, stage: str) -> Path:
        return self.root / "data/manifests" / f"{stage}.json"

    def relative(self, path: Path) -> str:
        """A path as manifests and messages spell it."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def manifest(self, stage: str) -> Manifest:
        return self._read_manifest(self._built(self.manifest_path(stage)))

    def parent_manifest(self) -> Manifest | None:
        """The manifest of the published version that `release.parent` names."""
        parent = self.params.release.parent
        if parent is None:
            return None
        path = self.release_manifests / f"{parent}.json"
        if not path.is_file():
            raise InputError(
                f"version {parent} was never published here ({self.relative(path)} is missing). "
                "Name a published version, or null.",
                file="params.yaml",
                field="release.parent",
            )
        return self._read_manifest(path)

    def table_path(self, stage: str, name: str = "items") -> Path:
        return self._built(self.build(stage) / f"{name}.parquet")

    def table(self, stage: str, columns: list[str] | None = None, name: str = "items") -> pa.Table:
        """A table that a stage built. Up to audit, `items` tables share one row order, by id."""
        import pyarrow.parquet as pq

        return pq.ParquetFile(self.table_path(stage, name)).read(columns)

    def _built(self, path: Path) -> Path:
        if not path.is_file():
            raise InputError("not built yet. Run: dvc repro", file=self.relative(path))
        return path

    def _read_manifest(self, path: Path) -> Manifest:
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"not valid JSON ({error}). Restore it from Git, or rebuild with dvc repro.",
                file=self.relative(path),
            ) from error
