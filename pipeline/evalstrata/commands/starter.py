"""A first params.yaml, proposed from a user's files."""

import glob
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from evalstrata.core.config.difficulty import DifficultyConfig
from evalstrata.core.config.sources import ItemMapping, SourceConfig
from evalstrata.core.digests import file_digest
from evalstrata.core.errors import InputError
from evalstrata.core.yaml import dump_yaml
from evalstrata.difficulty.propose import propose_levels
from evalstrata.difficulty.rule import tag_items
from evalstrata.files.raw import column_key, file_stem
from evalstrata.files.tables import naming
from evalstrata.ingest.fields import expected_names
from evalstrata.ingest.propose import name_columns, propose_fields
from evalstrata.ingest.propose_scoring import propose_scoring
from evalstrata.ingest.sources import SOURCES, Source, item_files, read_raw, read_source, stacked
from evalstrata.ingest.survey import Found, find_tables
from evalstrata.ingest.vocabulary import named

SCHEMA_FILE = "params.schema.json"
NO_SOURCES = "sources: {}\n"
# Two files are more often two pools than two parts of one.
_FEWEST_PARTS = 3
_PARAMS = """\
# yaml-language-server: $schema={schema}
# Build with `dvc repro`. `evalstrata check` validates this file; editors explain each name.

release:
  name: "{name}"
  version: "1.0.0"
  date: "{today}"  # the build's "today"
  reason: First release.
  parent: null  # the published version that this one follows

# Under `fields`, ours: theirs; same names need no entry. `set` holds constants for a source.
{sources}
dedup:
  threshold: 0.8

contamination:
  corpus: data/corpora  # training text; while there is none, items are `unchecked`
  text_field: text

# An item's score is the sum of its signals' points. With no known signal it is `unrated`.
{difficulty}
sample:
  seed: 17
  size: all  # or a number of items
  # levels: {{{shares}}}  # relative shares; may name unrated
  # balance: {{task_type: equal, language: equal}}  # or proportional, or explicit shares

# Also: scoring, pilot, calibrate, audit, report.
"""


@dataclass(frozen=True)
class Proposal:
    name: str
    params: dict[str, Any]
    copies: dict[str, Path]
    """Each file's place in the project, and where it is now."""
    source: Source | None = None
    problem: str | None = None
    """What only the user can decide. There is then no `source`."""

    @property
    def unmapped(self) -> list[str]:
        """Their fields that the mapping does not read, in which part of a question may hide."""
        if self.source is None:
            return []
        extras = (chunk.keys.unique().to_pylist() for chunk in self.source.items["extra"].chunks)
        read = expected_names(SourceConfig.model_validate(self.params))
        return sorted({name for names in extras for name in names} - {*read})


def propose_sources(
    root: Path,
    given: Sequence[Path],
    encoding: str,
    stated: dict[str, Any],
    used: Collection[str] = (),
) -> list[Proposal]:
    """One source per table, or per set of like files in one folder. Nothing is written.

    `stated` holds params that the user has given for all; `used`, the names of existing sources.
    """
    groups: dict[object, dict[Path, Found]] = {}
    for path in _expanded(given):
        for found in find_tables(path, encoding):
            if not len(found.raw.rows):
                why = "".join(f" Row {row}: {reason}" for row, reason in found.raw.bad_rows[:1])
                raise InputError(f"holds no records that can be read.{why}", file=path)
            groups.setdefault(_kind(path, found), {})[path] = found
    proposals: list[Proposal] = []
    for group in groups.values():
        for files in [group] if _is_one_source(root, group) else [dict([e]) for e in group.items()]:
            proposals.append(_propose(_placed(root, files, proposals, used), files, stated))
    return proposals


def _kind(path: Path, found: Found) -> object:
    """Files of one kind can share a mapping and a scorer."""
    table = found.raw.table
    columns = frozenset(map(column_key, table.column_names))
    has_options = any(
        table[c].null_count < len(table) for c in named("choices", table.column_names)
    )
    return path.resolve().parent, path.suffix, columns, has_options, str(found.options)


def _expanded(given: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for path in given:
        # Not every shell expands a glob.
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
        found = [
            file for match in matches for file in (item_files(match) if match.is_dir() else [match])
        ]
        if not found:
            raise InputError("there is no such file, or no table in that folder.", file=path)
        files += found
    return list({file.resolve(): file for file in files}.values())


def _is_one_source(root: Path, files: dict[Path, Found]) -> bool:
    first = next(iter(files)).resolve()
    alone = set(first.parent.glob(f"*{first.suffix}")) == {path.resolve() for path in files}
    return len(files) >= _FEWEST_PARTS and (alone or not first.is_relative_to(root / SOURCES))


def _placed(
    root: Path, files: dict[Path, Found], earlier: list[Proposal], used: Collection[str]
) -> Proposal:
    """Name a source and give its files places that no other file has."""
    first, found = next(iter(files.items()))
    part = found.options.get("sheet") or found.options.get("records")
    wanted = file_stem(first) if len(files) == 1 else _folder_name(first.resolve().parent)
    names = _numbered(plain_name(f"{wanted}-{part}" if part else wanted))
    name = next(name for name in names if name not in {*used, *(each.name for each in earlier)})
    taken = {place: path for each in earlier for place, path in each.copies.items()}

    def is_free(place: str, path: Path) -> bool:
        there = taken.get(place, root / place)
        return not there.exists() or (there.is_file() and file_digest(there) == file_digest(path))

    def has_room(folder: str) -> bool:
        # The source's glob would take in any other file of its kind.
        there = {path.name for path in (root / folder).glob(f"*{first.suffix}")}
        ours = {path.name: path for path in files}
        return there <= ours.keys() and all(is_free(f"{folder}/{n}", p) for n, p in ours.items())

    folders = (f"{SOURCES}/{each}" for each in _numbered(name))
    if (inside := first.resolve().parent).is_relative_to(root / SOURCES):
        folder = inside.relative_to(root).as_posix()
    elif len(files) == 1 and is_free(f"{SOURCES}/{first.name}", first):
        folder = SOURCES
    else:
        folder = next(filter(has_room, folders))
    copies = {f"{folder}/{path.name}": path for path in files}
    path = next(iter(copies)) if len(files) == 1 else f"{glob.escape(folder)}/*{first.suffix}"
    return Proposal(name, {"path": path, "license": "unknown", **found.options}, copies)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _folder_name(folder: Path) -> str:
    says_little = folder.name.lower() in ("test", "train", "dev", "val", "validation", "data")
    return folder.parent.name if says_little else folder.name


def plain_name(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", text)[:80].strip(".+-") or "items"


def _propose(placed: Proposal, files: dict[Path, Found], stated: dict[str, Any]) -> Proposal:
    params = dict(placed.params)
    raws = {place: files[path].raw for place, path in placed.copies.items()}
    if params.pop("header", True) is False:
        params["columns"] = name_columns(stacked(raws), max(raw.width for raw in raws.values()))
        raws = read_raw(placed.copies, SourceConfig.model_validate(params))
    records = stacked(raws)
    with naming(next(iter(files))):
        params |= propose_fields(records) | stated
    mapping = {name: value for name, value in params.items() if name in ItemMapping.model_fields}
    try:
        params |= propose_scoring(records, mapping)
    except InputError as error:
        return replace(placed, params=params, problem=str(error))
    source = read_source(placed.name, SourceConfig.model_validate(params), raws)
    return replace(placed, params=params, source=source)


def sources_text(proposals: Sequence[Proposal]) -> str:
    if not proposals:
        return NO_SOURCES
    return dump_yaml(_styled({"sources": {each.name: each.params for each in proposals}}, 4))


def params_text(name: str, proposals: Sequence[Proposal]) -> str:
    config = DifficultyConfig()
    levels = config.levels
    if tables := [
        each.source.items for each in proposals if each.source and len(each.source.items)
    ]:
        levels = propose_levels(tag_items(pa.concat_tables(tables), config)["score"], config)
    signals = {
        signal: rule.model_dump(exclude_defaults=True) for signal, rule in config.signals.items()
    }
    rule = _styled({"signals": signals}, 2) | {"levels": _styled(levels, 0)}
    return _PARAMS.format(
        schema=SCHEMA_FILE,
        name=plain_name(name),
        today=date.today().isoformat(),
        sources=sources_text(proposals),
        difficulty=dump_yaml({"difficulty": rule}).removesuffix("\n") + "  # highest scores\n",
        shares=", ".join(f"{level}: 1" for level in levels),
    )


def _styled(value: Any, blocks: int) -> Any:
    """Lists, and mappings more than `blocks` deep, go on one line."""
    if not isinstance(value, list | dict):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(value, dict):
        value = {key: _styled(each, blocks - 1) for key, each in value.items()}
        if blocks > 0:
            return value
    node = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    node.fa.set_flow_style()
    return node
