"""Ids that survive reordering the rows and correcting a key."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import mask, matches, whole
from evalstrata.core.errors import listed
from evalstrata.ingest.columns import Rejections, only, replaced

_HASH_DIGITS = 12
_MOST_CHARACTERS = 500
# Identical questions are told apart by what a correction is least likely to touch.
_TELLING = (
    *("file", "task_type", "domain", "language", "split", "skills", "tags", "difficulty_signals"),
    *("extra", "license", "valid_until", "reviewed_on", "answer", "also_accepted", "solution"),
    *("scorer", "question_hash"),
)


def assign_ids(items: pa.Table, file_names: dict[str, str], rejections: Rejections) -> pa.Array:
    """Each item's bare id. `file_names` gives each file's short name, for ids that several use."""
    given = whole(items["id"])
    rejections.add(
        matches(given, r"[\x00-\x1f\x7f]")
        | mask(pc.greater(pc.utf8_length(given), _MOST_CHARACTERS)),
        f"its id has a line break, a control character or over {_MOST_CHARACTERS} characters.",
    )
    ids = pc.coalesce(
        given, pc.utf8_slice_codeunits(whole(items["question_hash"]), 0, _HASH_DIGITS)
    )
    # Rejected rows count too, so that mending one leaves the other ids as they were.
    renamed: dict[int, str] = {}
    if not (shared := _sharing(ids, items)):
        return ids
    for name, group in shared.items():
        if all(item["id"] is None for item in group):
            group.sort(key=_content)
            renamed |= {item["index"]: f"{name}-{n}" for n, item in enumerate(group[1:], 2)}
        elif len({item["file"] for item in group}) > 1:
            renamed |= {item["index"]: f"{file_names[item['file']]}/{name}" for item in group}
    picked = np.zeros(len(ids), bool)
    picked[list(renamed)] = True
    ids = replaced(ids, picked, pa.array([renamed[row] for row in sorted(renamed)], pa.string()))
    # A new name may be one that another item was given.
    suspects = mask(pc.is_in(ids, pa.array([*shared, *renamed.values()]))) & rejections.kept
    for name, group in _sharing(only(ids, suspects), items).items():
        _reject_repeats(name, group, rejections)
    return ids


def short_names(files: list[str], stems: list[str]) -> dict[str, str]:
    """Files' stems, or their paths below a common folder where stems repeat."""
    if len(set(stems)) == len(stems):
        return dict(zip(files, stems, strict=True))
    common = next(
        up for up in Path(files[0]).parents if all(Path(f).is_relative_to(up) for f in files)
    )
    return {file: Path(file).relative_to(common).as_posix() for file in files}


def _sharing(ids: pa.Array, items: pa.Table) -> dict[str, list[dict[str, Any]]]:
    codes = np.array(ids.dictionary_encode().indices.fill_null(len(ids)), np.int64)
    rows = np.flatnonzero((np.bincount(codes)[codes] > 1) & (codes < len(ids)))
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    if not rows.size:
        return groups
    sharers = items.select(["id", "row", *_TELLING]).take(rows).append_column("index", [rows])
    for name, item in zip(ids.take(rows).to_pylist(), sharers.to_pylist(), strict=True):
        groups[name].append(item)
    return groups


def _content(item: dict[str, Any]) -> list[str]:
    return [str(item[name]) for name in _TELLING]


def _reject_repeats(name: str, group: list[dict[str, Any]], rejections: Rejections) -> None:
    """Of different items with one id none is kept: which came first is an accident of order."""
    first = _content(group[0])
    if all(_content(item) == first for item in group):
        reason, group = f"repeats row {group[0]['row']}, id and all. Remove it.", group[1:]
    else:
        rows = listed(item["row"] for item in group)
        reason = f"the id {name!r} is used by rows {rows}. Give each item its own."
    rejections.reasons |= {item["index"]: reason for item in group}
