"""`decide --write-sheet`: the items that await a decision, as a sheet to fill in."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evalstrata.commands.collecting import built_pool
from evalstrata.commands.decide import fingerprint
from evalstrata.core.columns import mask
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.project import Project
from evalstrata.evidence.decisions import ITEM_COLUMNS
from evalstrata.evidence.review_sheet import SUFFIXES, sheet_bytes
from evalstrata.files.atomic import locked, write_bytes

# DVC empties the outputs among these before a stage runs, and stages would read a sheet as input.
_RESERVED = (
    *("data/build", "data/manifests", "data/releases", "reports/plots"),
    *("data/sources", "data/corpora", "data/evidence", "data/annotations"),
)
_COLUMNS = {
    "dedup": ["status"],
    "calibrate": ["level", "answer", "also_accepted", "pass_rate", "flags", "decision"],
    "sample": ["selected"],
    "audit": ["suspicion", "finding", "evidence"],
}


def write_sheet(project: Project, path: Path, limit: int, *, draft_only: bool) -> tuple[int, int]:
    """Write the head of the queue, then the items flagged for their level.

    Returns how many rows were written, and how many items await a decision.
    """
    _check_place(project, path)
    pool = built_pool(project, **_COLUMNS)
    queued = mask(pool["finding"].is_valid())
    flagged = mask(pc.greater(pc.list_value_length(pool["flags"]), 0))
    waiting = queued | (flagged & mask(pool["decision"].is_null()))
    waiting &= mask(pc.not_equal(pool["status"], "duplicate"))
    if draft_only:
        waiting &= mask(pool["selected"])
    rows = np.flatnonzero(waiting)
    rows = rows[np.lexsort((-pool["suspicion"].to_numpy()[rows], ~queued[rows]))][:limit]

    chosen = pool.take(rows)
    # A sheet shows the final keys, and decisions are pinned to the source's.
    sourced = project.table("ingest", ITEM_COLUMNS).take(rows)
    records = project.table("calibrate", name="boundaries")
    boundaries = records.take(pc.index_in(chosen["id"], value_set=records["id"]))
    lines = list(map(_line, chosen.to_pylist(), boundaries.to_pylist(), sourced.to_pylist()))
    data = sheet_bytes(lines, project.params.difficulty.level_names, path.suffix.lower())
    with locked(project.scratch, "sheet"):
        if path.exists():
            raise InputError(
                "exists, and may hold someone's work. Choose another name, or delete it.", file=path
            )
        write_bytes(path, data)
    return len(rows), int(waiting.sum())


def _check_place(project: Project, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"a sheet's name must end in {' or '.join(SUFFIXES)}.", file=path)
    for folder in _RESERVED:
        if path.resolve().is_relative_to((project.root / folder).resolve()):
            raise InputError(
                f"builds read or overwrite {folder}. Put the sheet elsewhere, as in review.xlsx.",
                file=path,
            )


def _line(
    item: dict[str, Any], boundary: dict[str, Any], sourced: dict[str, Any]
) -> dict[str, Any]:
    options = zip(OPTION_LETTERS, item["choices"] or (), strict=False)
    suggestion = [boundary["suggestion"], boundary["suggested_level"]]
    if item["finding"] and boundary["suggestion"] in (None, "keep"):
        suggestion = []
    return {
        "id": item["id"],
        "finding": _lines(item["finding"], *item["flags"]),
        "suspicion": round(item["suspicion"], 3),
        "evidence": item["evidence"] or _lines(boundary["pressure"], boundary["shortcuts"]),
        "question": _lines(item["context"], item["prompt"]),
        "options": _lines(*(f"{letter}. {option}" for letter, option in options)),
        "key": _lines(item["answer"], *item["also_accepted"]),
        "level": item["level"],
        "pass_rate": item["pass_rate"] and round(item["pass_rate"], 3),
        "suggestion": " to ".join(filter(None, suggestion)) or None,
        "errors": boundary["errors"],
        "solution": item["solution"],
        "in_draft": "yes" if item["selected"] else "no",
        "fingerprint": fingerprint(sourced),
    }


def _lines(*parts: str | None) -> str | None:
    return "\n".join(filter(None, parts)) or None
