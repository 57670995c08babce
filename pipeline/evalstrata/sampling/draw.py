"""The seeded, balanced draw."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask, places_in_group, whole
from evalstrata.core.config.sample import SampleConfig
from evalstrata.core.digests import hash_ranks
from evalstrata.core.errors import InputError, suggest
from evalstrata.sampling.families import best_members, members_for_quotas
from evalstrata.sampling.plan import Plan, make_plan
from evalstrata.sampling.shortfalls import Shortfall, find_shortfalls
from evalstrata.sampling.strata import Ints, Strata, combined_codes, read_strata


class Draw(NamedTuple):
    items: pa.Table
    """`id`, `selected`, `reason` and `eligible`, in the pool's order."""
    shortfalls: list[Shortfall]


class _Candidates(NamedTuple):
    """Items that may be drawn, best first."""

    cells: Ints
    families: Ints
    published: Mask


def draw(
    pool: pa.Table,
    config: SampleConfig,
    levels: list[str],
    barred: pa.Array | None = None,
    published: Collection[str] = (),
) -> Draw:
    """Draw from a pool with `id`, `level`, `family` and the balanced fields.

    `levels` names every level, easiest first. `barred` gives a reason for each item that may not
    be drawn. Within a cell, `published` ids come first and the rest follow by hash rank.
    """
    barred = pa.nulls(len(pool), pa.string()) if barred is None else barred
    strata = _strata(pool, config, levels)
    in_level, *in_shares = (field.allowed() for field in strata)
    eligible = mask(barred.is_null())
    rows = np.flatnonzero(np.logical_and.reduce([eligible, in_level, *in_shares]))

    favoured = pa.array([] if config.redraw else list(published), pa.string())
    is_published = mask(pc.is_in(pool["id"], favoured))
    ranks = hash_ranks(config.seed, pool["id"].take(rows).to_pylist())
    rows = rows[np.argsort((ranks >> 1) | (~is_published[rows]).astype(np.uint64) << 63)]
    families = np.arange(len(pool))
    if config.one_per_family:
        families = np.array(whole(pool["family"]).dictionary_encode().indices, np.int64)

    selected, shortfalls = np.zeros(len(pool), bool), []
    if not rows.size:
        remedy = "No item can be drawn. See why with `evalstrata why`, and check sample.levels."
        place = {"level": "all", "field": "level", "value": "all"}
        wanted = 1 if config.size == "all" else config.size
        shortfalls = [place | {"wanted": wanted, "got": 0, "remedy": remedy}]
    elif config.size == "all":
        selected[_all_within_cap(rows[best_members(families[rows])], strata, config.cap)] = True
    else:
        cells, first = combined_codes([field.codes[rows] for field in strata])
        by_cell = [field._replace(codes=field.codes[rows[first]]) for field in strata]
        candidates = _Candidates(cells, families[rows], is_published[rows])
        selected[rows], shortfalls = _fill_quotas(candidates, by_cell, config.size, config)

    reasons = {
        "kept_from_parent": selected & is_published,
        "drawn": selected,
        "level_not_sampled": ~in_level,
        "no_share": ~np.logical_and.reduce([in_level, *in_shares]),
        "same_family": np.isin(families, families[selected]),
    }
    first_reason = np.select(list(reasons.values()), range(len(reasons)), len(reasons))
    reason = pc.coalesce(barred, pa.array([*reasons, "not_drawn"]).take(first_reason))
    columns = {"id": pool["id"], "selected": selected, "reason": reason, "eligible": eligible}
    return Draw(pa.table(columns), shortfalls)


def _strata(pool: pa.Table, config: SampleConfig, levels: list[str]) -> list[Strata]:
    for level in config.levels if isinstance(config.levels, dict) else ():
        if level not in levels:
            problem = f"there is no level {level!r}. {suggest(level, levels)}"
            raise InputError(problem, file="params.yaml", field="sample.levels")
    fields = ({"task_type": None} if config.cap else {}) | config.balance
    balanced = [read_strata(pool, field, fields[field]) for field in sorted(fields)]
    if config.size == "all":
        for field in balanced:
            _refuse_misspelt_value(field)
    return [read_strata(pool, "level", config.levels, levels), *balanced]


def _refuse_misspelt_value(field: Strata) -> None:
    """Without quotas no shortfall would show that a slip has left a whole stratum out."""
    present = [field.values[code] for code in np.unique(field.codes)]
    absent = [value for value in field.values if value not in present]
    if absent and not field.allowed().all():
        problem = f"no item has the value {absent[0]!r}. {suggest(absent[0], present)}"
        raise InputError(problem, file="params.yaml", field=f"sample.balance.{field.field}")


def _all_within_cap(rows: Ints, strata: list[Strata], cap: int | None) -> Ints:
    if cap is None:
        return rows
    groups, _ = combined_codes([s.codes[rows] for s in strata if s.field in ("level", "task_type")])
    return rows[places_in_group(groups) < cap]


def _fill_quotas(
    candidates: _Candidates, cells: list[Strata], size: int, config: SampleConfig
) -> tuple[Mask, list[Shortfall]]:
    eligible = np.bincount(candidates.cells)
    standing = best_members(candidates.families)
    drawable = np.bincount(candidates.cells[standing], minlength=len(eligible))
    plan = make_plan(cells, drawable, eligible, size, config.cap, config.seed)
    chosen, shortfalls = _take(plan, candidates, standing)
    if shortfalls:
        others = members_for_quotas(plan, candidates.families, candidates.cells)
        if (others != standing).any():
            return _take(plan, candidates, others)
    return chosen, shortfalls


def _take(plan: Plan, candidates: _Candidates, standing: Mask) -> tuple[Mask, list[Shortfall]]:
    cells = candidates.cells[standing]
    available = np.bincount(cells, minlength=len(plan.ideal))
    if plan.margins or plan.caps:
        from evalstrata.sampling.allocate import allocate

        published = np.bincount(cells[candidates.published[standing]], minlength=len(available))
        taken = allocate(plan, available, published)
    else:
        taken = available.copy()
        for level in plan.levels:
            taken[level.cells] = np.minimum(available[level.cells], level.low)
    chosen = standing.copy()
    chosen[standing] = places_in_group(cells) < taken[cells]
    return chosen, find_shortfalls(plan, taken, available)
