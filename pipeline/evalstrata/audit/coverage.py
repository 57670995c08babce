"""How evenly a pool and its release cover domains, task types, skills and languages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import Mask, whole
from evalstrata.core.config.audit import CoverageConfig
from evalstrata.core.names import UNKNOWN, UNRATED

FIELDS = ("domain", "task_type", "skills", "language")
_MOST_LISTED = 100

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Coverage:
    # By field. Its lists are cut short, so that it can live in Git.
    summary: dict[str, dict[str, Any]]
    # Every cell: field, value, level, pool, release, state.
    cells: pa.Table


def diversity(counts: Counts) -> dict[str, float | None]:
    """Shannon entropy in bits, Pielou's evenness, Gini, and largest count over smallest.

    A value with no items lowers evenness and raises Gini. The ratio is among those with some.
    """
    kinds, total, held = len(counts), counts.sum(), counts[counts > 0]
    if not total:
        return dict.fromkeys(("entropy", "evenness", "gini", "ratio"))
    entropy = held / total @ np.log2(total / held)
    gini = (2 * np.arange(kinds) - kinds + 1) @ np.sort(counts) / (kinds * total)
    return {
        "entropy": round(float(entropy), 4),
        "evenness": round(float(entropy / np.log2(kinds)), 4) if kinds > 1 else None,
        "gini": round(float(gini), 4),
        "ratio": round(float(held.max() / held.min()), 4),
    }


def measure_coverage(
    items: pa.Table, selected: Mask, levels: Sequence[str], config: CoverageConfig
) -> Coverage:
    """Count each field's values against `levels`. Items of another `level` are unrated."""
    names = [*(level for level in levels if level != UNRATED), UNRATED]
    place = pc.index_in(items["level"], value_set=pa.array(names)).fill_null(len(names) - 1)
    level = np.array(place, np.int64)
    # A level is expected of every value. `unrated` is expected only when there is no other.
    rated = bool((level < len(names) - 1).any())
    expected = (np.array(names) != UNRATED) == rated

    summary, cells = {}, []
    for field in FIELDS:
        declared = list(dict.fromkeys(config.domains)) if field == "domain" else []
        values, code, row = _encode(whole(items[field]), declared)
        cell = code * len(names) + level[row]
        pool, release = (
            np.bincount(chosen, minlength=len(values) * len(names)).reshape(-1, len(names))
            for chosen in (cell, cell[selected[row]])
        )
        known = np.array(pc.not_equal(values, UNKNOWN), bool)
        judged = np.outer(known, expected)
        state = np.select([judged & (release == 0), judged & (release < config.min_cell)], [1, 2])
        table = pa.table(
            {
                "field": pa.repeat(field, pool.size),
                "value": values.take(np.arange(pool.size) // len(names)),
                "level": pa.array(names).take(np.arange(pool.size) % len(names)),
                "pool": pool.ravel(),
                "release": release.ravel(),
                "state": pa.array(["ok", "empty", "thin"]).take(state.ravel()),
            }
        ).filter((judged | (pool > 0)).ravel())
        cells.append(table)
        totals = {"pool": pool.sum(axis=1), "release": release.sum(axis=1)}
        summary[field] = {
            **{side: _spread(counts, known, config) for side, counts in totals.items()},
            **_listing(values, totals, declared),
            **{state: _gaps(table, state) for state in ("empty", "thin")},
        }
    return Coverage(summary, pa.concat_tables(cells))


def _encode(column: pa.Array, declared: list[str]) -> tuple[pa.Array, Counts, Counts]:
    """The sorted values; and the code and row of each use. An item may have several skills."""
    row = np.arange(len(column))
    if pa.types.is_list(column.type):
        bare = np.flatnonzero(np.array(pc.list_value_length(column).fill_null(0)) == 0)
        row = np.concatenate([pc.list_parent_indices(column).to_numpy(), bare])
        column = pa.concat_arrays([column.flatten(), pa.repeat(UNKNOWN, len(bare))])
    encoded = column.fill_null(UNKNOWN).dictionary_encode()
    values = pa.concat_arrays([encoded.dictionary, pa.array(declared, pa.string())]).unique().sort()
    code = np.array(pc.index_in(encoded.dictionary, value_set=values), np.int64)
    return values, code[encoded.indices.to_numpy()], row


def _spread(counts: Counts, known: Mask, config: CoverageConfig) -> dict[str, Any]:
    figures = diversity(counts[known])
    return {
        "values": int(np.count_nonzero(counts[known])),
        "unknown": int(counts[~known].sum()),
        **figures,
        "unbalanced": (figures["ratio"] or 0) >= config.max_ratio,
    }


def _listing(values: pa.Array, totals: dict[str, Counts], declared: list[str]) -> dict[str, Any]:
    largest = np.lexsort((-totals["pool"], -totals["release"]))[:_MOST_LISTED]
    listing: dict[str, Any] = {
        "counts": {
            values[each].as_py(): {side: int(counts[each]) for side, counts in totals.items()}
            for each in largest
        }
    }
    if declared:
        released = set(values.filter(totals["release"] > 0).to_pylist())
        listing["missing"] = [value for value in declared if value not in released]
        listing["undeclared"] = sorted(released - {*declared, UNKNOWN})[:_MOST_LISTED]
    return listing


def _gaps(cells: pa.Table, state: str) -> dict[str, Any]:
    found = cells.filter(pc.equal(cells["state"], state)).drop_columns(["field", "state"])
    return {"count": len(found), "cells": found[:_MOST_LISTED].to_pylist()}
