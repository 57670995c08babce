"""`decide --write-sheet`: the items that await a decision, as a sheet to fill in."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    "ingest": [*ITEM_COLUMNS[1:], "prompt", "context", "solution"],
    "calibrate": ["level", "answer", "also_accepted", "pass_rate", "flags", "decision"],
    "sample": ["selected"],
    "audit": ["suspicion", "finding", "evidence"],
}


def write_sheet(project: Project, path: Path, limit: int, *, draft_only: bool) -> tuple[int, int]:
    """Write the head of the queue, then the items flagged for their level.

    Returns how many rows were written, and how many items await a decision.
    """
    _check_place(project, path)
    built = {stage: project.table(stage, ["id", *names]) for stage, names in _COLUMNS.items()}
    if not all(table["id"].equals(built["ingest"]["id"]) for table in built.values()):
        raise InputError("The stages were built from different items. Run: dvc repro")
    calibrated, audited = built["calibrate"], built["audit"]
    queued = mask(audited["finding"].is_valid())
    flagged = mask(pc.greater(pc.list_value_length(calibrated["flags"]), 0))
    waiting = queued | (flagged & mask(calibrated["decision"].is_null()))
    waiting &= mask(pc.not_equal(project.table("dedup", ["status"])["status"], "duplicate"))
    if draft_only:
        waiting &= mask(built["sample"]["selected"])
    rows = np.flatnonzero(waiting)
    rows = rows[np.lexsort((-audited["suspicion"].to_numpy()[rows], ~queued[rows]))][:limit]

    chosen = [table.take(rows).to_pylist() for table in built.values()]
    records = project.table("calibrate", name="boundaries")
    ids = pa.array([item["id"] for item in chosen[0]], pa.string())
    boundaries = records.take(pc.index_in(ids, value_set=records["id"])).to_pylist()
    lines = [_line(*parts) for parts in zip(*chosen, boundaries, strict=True)]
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
    item: dict[str, Any],
    calibrated: dict[str, Any],
    sampled: dict[str, Any],
    audited: dict[str, Any],
    boundary: dict[str, Any],
) -> dict[str, Any]:
    options = zip(OPTION_LETTERS, item["choices"] or (), strict=False)
    suggestion = [boundary["suggestion"], boundary["suggested_level"]]
    if audited["finding"] and boundary["suggestion"] in (None, "keep"):
        suggestion = []
    return {
        "id": item["id"],
        "finding": _lines(audited["finding"], *calibrated["flags"]),
        "suspicion": round(audited["suspicion"], 3),
        "evidence": audited["evidence"] or _lines(boundary["pressure"], boundary["shortcuts"]),
        "question": _lines(item["context"], item["prompt"]),
        "options": _lines(*(f"{letter}. {option}" for letter, option in options)),
        "key": _lines(calibrated["answer"], *calibrated["also_accepted"]),
        "level": calibrated["level"],
        "pass_rate": calibrated["pass_rate"] and round(calibrated["pass_rate"], 3),
        "suggestion": " to ".join(filter(None, suggestion)) or None,
        "errors": boundary["errors"],
        "solution": item["solution"],
        "in_draft": "yes" if sampled["selected"] else "no",
        "fingerprint": fingerprint(item),
    }


def _lines(*parts: str | None) -> str | None:
    return "\n".join(filter(None, parts)) or None
