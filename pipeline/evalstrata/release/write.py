"""Writing the files of a release into a folder that nobody reads yet."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstrata.core.digests import file_digest
from evalstrata.core.project import Manifest
from evalstrata.files.atomic import write_json, write_text
from evalstrata.release.card import dataset_card
from evalstrata.release.checksums import hash_files, write_checksums
from evalstrata.release.croissant import croissant
from evalstrata.release.fingerprints import canonical_form
from evalstrata.release.items import STORED_SCHEMA, level_table
from evalstrata.release.manifest import CARD, CROISSANT, ITEMS_JSONL, ITEMS_PARQUET, MANIFEST

_ROW_GROUP = 65_536
# A dictionary or a range of values is wasted on columns whose values all differ.
_FREE_TEXT = ("id", "prompt", "context", "choices", "input", "solution", "family", "question_hash")
_REPEATING = [name for name in (*STORED_SCHEMA.names, "canary") if name not in _FREE_TEXT]


def write_items(folder: Path, stored: pa.Table) -> tuple[dict[str, str], dict[str, str]]:
    """Write items.jsonl and items.parquet. Returns their checksums, and each item's entry."""
    with ThreadPoolExecutor(1) as beside, (folder / ITEMS_JSONL).open("wb") as file:
        parquet = beside.submit(_write_parquet, stored, folder / ITEMS_PARQUET)
        digest, entries = canonical_form(stored, file.write)
    return {ITEMS_JSONL: digest, ITEMS_PARQUET: parquet.result()}, dict(entries)


def write_levels(folder: Path, stored: pa.Table, manifest: Manifest) -> dict[str, str]:
    """Write a file for each level. Returns their checksums."""

    def write(level: str, name: str) -> str:
        return _write_parquet(level_table(stored, level, manifest["canary"]), folder / name)

    files = manifest["level_files"]
    with ThreadPoolExecutor(2) as threads:
        return dict(zip(files.values(), threads.map(write, files, files.values()), strict=True))


def write_descriptions(folder: Path, manifest: Manifest, checksums: dict[str, str]) -> None:
    """Write the manifest, the card, Croissant and the checksums, given those of the data files."""
    write_json(folder / MANIFEST, manifest)
    write_text(folder / CARD, dataset_card(manifest))
    write_json(folder / CROISSANT, croissant(manifest, checksums))
    write_checksums(folder, checksums | hash_files(folder, (MANIFEST, CARD, CROISSANT)))


def _write_parquet(table: pa.Table, path: Path) -> str:
    path.parent.mkdir(exist_ok=True)
    pq.write_table(
        table, path, row_group_size=_ROW_GROUP, use_dictionary=_REPEATING, write_statistics=False
    )
    return file_digest(path)
