"""Reading a source's files into items, with every row accounted for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask
from evalstrata.core.config.sources import SourceConfig
from evalstrata.core.errors import InputError
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.files.folders import files_in, is_litter
from evalstrata.files.raw import MAX_FILE_BYTES, file_stem, format_suffix
from evalstrata.files.tables import SUFFIXES, RawTable, find_column, read_table
from evalstrata.ingest.fields import FILE_COLUMN, expected_names
from evalstrata.ingest.identity import short_names
from evalstrata.ingest.items import Records, make_items

SOURCES = "data/sources"
REJECTED_SCHEMA = pa.schema(
    [("source", pa.string()), ("file", pa.string()), ("row", pa.int64()), ("reason", pa.string())]
)


@dataclass(frozen=True)
class Source:
    items: pa.Table
    """In the order of files and rows, with full ids."""
    rejected: pa.Table
    digests: dict[str, str]
    title_rows: int
    warnings: list[str]


def source_files(root: Path, name: str, config: SourceConfig) -> dict[str, Path]:
    """The files that a source's path names, by their paths from the project's root."""
    pattern = PurePosixPath(config.path.replace("\\", "/"))
    field = f"sources.{name}.path"
    if pattern.is_absolute() or ".." in pattern.parts or not pattern.parts:
        raise InputError(
            "must lie inside the project, or nobody could rebuild from it. Copy the file into "
            "data/sources, and give its path from there: data/sources/NAME.",
            file="params.yaml",
            field=field,
        )
    path = root / pattern
    if path.is_dir():
        found = item_files(path)
    elif path.is_file():
        found = [path]
    else:
        # Before Python 3.13, ** must be a whole part of the pattern, and matches only folders.
        parts = [part if part == "**" else part.replace("**", "*") for part in pattern.parts]
        matches = root.glob("/".join(parts + ["*"] * (parts[-1] == "**")))
        found = [file for file in matches if file.is_file() and not is_litter(file.name)]
    if not found:
        raise InputError(
            f"no file matches {config.path}. Correct the path, or run `dvc pull` if DVC holds it.",
            file="params.yaml",
            field=field,
        )
    return dict(sorted((file.relative_to(root).as_posix(), file) for file in found))


def item_files(folder: Path) -> list[Path]:
    tables = (file for file in files_in(folder) if format_suffix(file) in SUFFIXES)
    return [file for file in tables if not file.name.upper().startswith(("README", "LICEN"))]


def read_raw(files: Mapping[str, Path], config: SourceConfig) -> dict[str, RawTable]:
    options = config.model_dump(
        include={"encoding", "header", "columns", "separator", "quoting", "sheet", "records"}
    )
    expect = expected_names(config)
    return {
        name: read_table(path, expect=expect, name=name, **options) for name, path in files.items()
    }


def read_source(name: str, config: SourceConfig, raws: Mapping[str, RawTable]) -> Source:
    rejected = [(file, *bad) for file, raw in raws.items() for bad in raw.bad_rows]
    items = ITEM_SCHEMA.empty_table()
    if filled := {file: raw for file, raw in raws.items() if len(raw.rows)}:
        records = stacked(filled)
        try:
            items, reasons = make_items(records, config, name)
        except InputError as error:
            raise InputError(str(error), file=f"source {name} ({config.path})") from error
        if reasons:
            at = np.array(list(reasons))
            files, rows = records.files.take(at).to_pylist(), records.rows[at].tolist()
            rejected += zip(files, rows, reasons.values(), strict=True)
            items = items.filter(np.isin(np.arange(len(items)), at, invert=True))
        ids = pc.binary_join_element_wise(name, items["id"], "/")
        items = items.set_column(0, ITEM_SCHEMA.field("id"), ids)
    entries = [dict(zip(REJECTED_SCHEMA.names, (name, *e), strict=True)) for e in sorted(rejected)]
    warnings = [f"{file}: {text}" for file, raw in raws.items() for text in raw.warnings]
    warnings += [f"{file}: holds no items." for file in raws if file not in filled]
    return Source(
        items,
        pa.Table.from_pylist(entries, REJECTED_SCHEMA),
        {file: raw.digest for file, raw in raws.items()},
        sum(raw.title_rows for raw in raws.values()),
        warnings,
    )


def stacked(raws: Mapping[str, RawTable]) -> Records:
    """Several files as one table. Columns are matched by name, whatever their case or order."""
    spellings: list[str] = []
    tables = []
    dates: dict[str, Mask] = {}
    sizes = [len(raw.rows) for raw in raws.values()]
    for raw, end in zip(raws.values(), np.cumsum(sizes), strict=True):
        own = raw.table.column_names
        others = [name for name in spellings if name not in own]
        names = [name if name in spellings else find_column(others, name) or name for name in own]
        spellings += [name for name in names if name not in spellings]
        tables.append(raw.table.rename_columns(names))
        for name, spelt in zip(names, own, strict=True):
            if spelt in raw.dates:
                typed = dates.setdefault(name, np.zeros(sum(sizes), bool))
                typed[end - len(raw.rows) : end] = np.isin(raw.rows, raw.dates[spelt])
    table = pa.concat_tables(tables, promote_options="default")
    if table.nbytes > MAX_FILE_BYTES:
        raise InputError(
            f"past the limit of {MAX_FILE_BYTES >> 20:,} MB a source. Make several sources of it.",
            file=f"{next(iter(raws))} and the files read with it",
        )
    which = np.repeat(np.arange(len(raws)), sizes)
    stems = [file_stem(Path(file)) for file in raws]
    if FILE_COLUMN not in spellings:
        table = table.append_column(FILE_COLUMN, pa.array(stems).take(which))
    rows = np.concatenate([raw.rows for raw in raws.values()])
    files = pa.array(list(raws)).take(which)
    return Records(table, files, rows, short_names(list(raws), stems), dates)
