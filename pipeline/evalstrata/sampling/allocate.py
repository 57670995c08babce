"""How many items to take from each cell.

Goals, in order: fill each level; meet every margin; keep the parent's items; stay close to the
ideal cell sizes. The last goal keeps large cells from crowding out small ones, which would
confound one field with another (all the Chinese items being maths). It is a chi-square distance
whose centre is shifted by each cell's luck, so the optimum is unique and any solver finds it.
"""

from typing import NamedTuple

import numpy as np

from evalstrata.sampling.plan import Plan
from evalstrata.sampling.program import Program
from evalstrata.sampling.quotas import Quota
from evalstrata.sampling.strata import Ints

# Lifts differences between near-equal choices well clear of the solver's tolerances.
_COST_SCALE = 1000
_SMALLEST_IDEAL = 0.001
_STEPS = np.array([0, 1, 2, *(4**power for power in range(1, 12))])


class Movable(NamedTuple):
    """Families that are counted in the cell `home` and also have members in `others`."""

    home: int
    others: tuple[int, ...]
    families: int


def allocate(plan: Plan, available: Ints, published: Ints) -> Ints:
    """Of each cell's `available` items, `published` are the parent version's."""
    taken = np.zeros(len(available), np.int64)
    for level in (level for level in plan.levels if level.target and len(level.cells)):
        program, own = Program(), level.cells
        sizes = np.full(len(available), -1)
        sizes[own] = program.variables(available[own])
        _meet_quotas(program, plan, [level], sizes)
        if (with_published := own[published[own] > 0]).size:
            lost = program.variables(published[with_published], whole=False)
            for cell, loss in zip(with_published, lost, strict=True):
                program.require(published[cell], np.inf, [sizes[cell], loss])
            program.settle(lost)
        ideal, luck = np.maximum(plan.ideal[own], _SMALLEST_IDEAL), plan.luck()[own]
        taken[own] = _closest_to_ideal(program, sizes[own], available[own], ideal, luck)
    return taken


def family_moves(plan: Plan, available: Ints, movable: list[Movable]) -> list[Ints]:
    """The fewest families to count in another of their cells, for the quotas to be best met."""
    program = Program()
    sizes = program.variables([np.inf] * len(available))
    moves = [program.variables([group.families] * len(group.others)) for group in movable]
    leaving: list[list[int]] = [[size] for size in sizes]
    arriving: list[list[int]] = [[] for _ in sizes]
    for group, options in zip(movable, moves, strict=True):
        program.require(0, group.families, options)
        leaving[group.home].extend(options)
        for cell, option in zip(group.others, options, strict=True):
            arriving[cell].append(option)
    for cell, limit in enumerate(available):
        program.require(-np.inf, limit, leaving[cell], arriving[cell])
    _meet_quotas(program, plan, plan.levels, sizes)

    names = [
        "".join(plan.names[cell] for cell in (group.home, *group.others, target))
        for group in movable
        for target in group.others
    ]
    best = program.minimise(np.concatenate(moves), _COST_SCALE * (1 + plan.luck(names) / 10))
    return [best[options] for options in moves]


def _meet_quotas(program: Program, plan: Plan, levels: list[Quota], sizes: Ints) -> None:
    names = {level.level for level in levels}
    for cap in (cap for cap in plan.caps if cap.level in names):
        program.require(0, cap.high, sizes[cap.cells])
    unfilled = program.variables([level.low for level in levels], whole=False)
    for level, gap in zip(levels, unfilled, strict=True):
        program.require(level.low, level.low, [*sizes[level.cells], gap])
    program.settle(unfilled)

    margins = [margin for margin in plan.margins if margin.level in names]
    misses = program.variables([np.inf] * (2 * len(margins)), whole=False)
    for margin, (under, over) in zip(margins, misses.reshape(-1, 2), strict=True):
        program.require(margin.low, margin.high, [*sizes[margin.cells], under], over)
    program.settle(misses)


def _closest_to_ideal(
    program: Program, sizes: Ints, available: Ints, ideal: np.ndarray, luck: np.ndarray
) -> Ints:
    """A cell's k-th item costs (k - luck) / ideal.

    Runs of items share one variable at their mean cost, and are split around each solution
    until single items surround it. So the work grows with the cells, not with the sample.
    """
    breaks = [{0, int(most)} for most in available]
    taken = np.minimum(np.rint(ideal).astype(np.int64), available)
    while True:
        refined, runs, costs = program.copy(), [], []
        for cell, known in enumerate(breaks):
            known |= _around(taken[cell], _STEPS, available[cell])
            ends = np.array(sorted(known))
            runs.append(refined.variables(np.diff(ends), whole=False))
            costs.append(((ends[:-1] + 1 + ends[1:]) / 2 - luck[cell]) / ideal[cell])
            refined.require(0, 0, runs[-1], sizes[cell])
        taken = refined.minimise(np.concatenate(runs), _COST_SCALE * np.concatenate(costs))[sizes]
        if all(
            _around(size, _STEPS[:2], most) <= known
            for size, most, known in zip(taken, available, breaks, strict=True)
        ):
            return taken


def _around(centre: int, steps: Ints, most: int) -> set[int]:
    return set(np.clip([centre - steps, centre + steps], 0, most).ravel().tolist())
