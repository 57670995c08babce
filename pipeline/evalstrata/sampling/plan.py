"""What a draw aims at: quotas over cells, a cell being one value of every balanced field."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.digests import canonical_json, hash_ranks
from evalstrata.sampling.quotas import Quota, level_sizes, share_of_each, totals
from evalstrata.sampling.strata import Ints, Strata


@dataclass(frozen=True)
class Plan:
    levels: list[Quota]
    margins: list[Quota]
    caps: list[Quota]
    ideal: NDArray[np.float64]
    """Each cell's size if the balanced fields were independent of each other."""
    names: list[str]
    seed: int

    def luck(self, names: list[str] | None = None) -> NDArray[np.float64]:
        """A seeded number in [0, 1) for each cell, to break ties the same way everywhere."""
        return hash_ranks(self.seed, self.names if names is None else names) / 2.0**64


def make_plan(
    cells: list[Strata], drawable: Ints, eligible: Ints, size: int, cap: int | None, seed: int
) -> Plan:
    """`cells` has one code per cell, levels first. Per cell, `drawable` counts a family once."""
    levels, *fields = cells
    per_level = (totals(levels.codes, each, len(levels.values)) for each in (drawable, eligible))
    names = [
        canonical_json([strata.values[strata.codes[cell]] for strata in cells])
        for cell in range(len(drawable))
    ]
    plan = Plan([], [], [], np.zeros(len(drawable)), names, seed)
    for code, wanted in enumerate(level_sizes(levels, size, *per_level)):
        level, own = levels.values[code], np.flatnonzero(levels.codes == code)
        plan.levels.append(Quota(level, "level", level, Fraction(wanted), own))
        plan.ideal[own] = wanted
        for field in fields:
            members = [own[field.codes[own] == value] for value in range(len(field.values))]
            named = list(zip(field.values, members, strict=True))
            if cap and field.field == "task_type":
                plan.caps.extend(Quota(level, field.field, v, Fraction(cap), m) for v, m in named)
            here = totals(field.codes[own], drawable[own], len(field.values))
            anywhere = totals(field.codes, eligible, len(field.values))
            shares = share_of_each(field.values, field.shares or "proportional", here, anywhere)
            for (value, held), share in zip(named, shares, strict=True):
                plan.ideal[held] *= float(share)
                if field.shares:
                    plan.margins.append(Quota(level, field.field, value, wanted * share, held))
    return plan
