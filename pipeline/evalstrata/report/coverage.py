"""Coverage as the page draws it: each field against the levels, and the map of the pool."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len

from evalstrata.core.names import UNKNOWN
from evalstrata.report.built import Built, Json
from evalstrata.report.words import clipped

MOST_VALUES = 60
MAP_SIZE = (960, 440)
_MARGIN = 24
_LABEL_LENGTH, _LETTER_WIDTH, _LINE_HEIGHT = 28, 7, 20


class Grid(NamedTuple):
    """A field's commonest values against the levels."""

    levels: list[str]
    rows: list[Json]
    total: int
    """How many values the field has."""
    fullest: int
    """The most released items in one cell."""
    widest: float
    """The largest share of one value, in the pool or the release."""


def grid(built: Built, field: str) -> Grid:
    cells = built.tables["cells"]
    cells = cells.filter(pc.equal(cells["field"], field))
    totals = dict(list(built.audit["coverage"][field]["counts"].items())[:MOST_VALUES])
    shown = cells.filter(pc.is_in(cells["value"], pa.array(list(totals), pa.string())))
    found = {(cell["value"], cell["level"]): cell for cell in shown.to_pylist()}
    in_use = {cell["level"] for cell in found.values() if cell["pool"]}
    levels = [level for level in built.levels if level in in_use]
    counts = built.manifests["sample"]["counts"]
    rows = [
        total
        | {"value": value, "cells": [found.get((value, level)) for level in levels]}
        | {"pool_share": total["pool"] / counts["items"]}
        | {"release_share": total["release"] / max(counts["selected"], 1)}
        for value, total in totals.items()
    ]
    return Grid(
        levels,
        rows,
        pc.count_distinct(cells["value"]).as_py(),
        max([1, *(cell["release"] for cell in found.values())]),
        max(row[share] for row in rows for share in ("pool_share", "release_share")) or 1,
    )


def pool_map(built: Built) -> Json | None:
    """SVG paths of dots by kind, names for the largest regions, and the regions missed."""
    points, tail = built.tables["map"], built.audit["long_tail"]
    if not len(points):
        return None
    x, y = (_scaled(points[axis], size) for axis, size in zip("xy", MAP_SIZE, strict=True))
    region, selected, sparse = (np.array(points[name]) for name in ("region", "selected", "sparse"))
    missed = np.isin(region, tail["missed_regions"])
    kinds = {
        "pool": ~selected & ~missed,
        "missed": missed,
        "release": selected & ~sparse,
        "sparse": selected & sparse,
    }
    dots = {
        kind: "".join(f"M{i} {j}h0" for i, j in zip(x[among], y[among], strict=True))
        for kind, among in kinds.items()
    }
    regions = sorted(tail["regions"], key=lambda each: -each["pool_share"])
    centres = [
        (each["domain"], int(np.median(x[inside])), int(np.median(y[inside])))
        for each in regions
        if each["domain"] not in (None, UNKNOWN) and (inside := region == each["region"]).any()
    ]
    return {
        "size": MAP_SIZE,
        "dots": {kind: path for kind, path in dots.items() if path},
        "labels": _spaced(centres),
        "missed": [each for each in regions if each["region"] in tail["missed_regions"]],
    }


def _scaled(column: pa.ChunkedArray, size: int) -> np.ndarray:
    values = np.array(column)
    share = (values - values.min()) / (np.ptp(values) or 1)
    return (_MARGIN + share * (size - 2 * _MARGIN)).round().astype(int)


def _spaced(centres: list[tuple[str, int, int]]) -> list[tuple[str, int, int]]:
    """Each name once, inside the frame, and only where it covers no earlier one."""
    placed: dict[str, tuple[int, int, int]] = {}
    for name, x, y in centres:
        text = clipped(name, _LABEL_LENGTH)
        reach = cell_len(text) * _LETTER_WIDTH // 2 + 6
        x = min(max(x, reach), MAP_SIZE[0] - reach)
        if all(abs(x - i) > reach + r or abs(y - j) > _LINE_HEIGHT for i, j, r in placed.values()):
            placed.setdefault(text, (x, y, reach))
    return [(text, x, y) for text, (x, y, _) in placed.items()]
