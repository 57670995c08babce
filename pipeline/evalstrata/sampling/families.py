"""Which member stands for a family in the draw."""

from collections import defaultdict

import numpy as np

from evalstrata.core.columns import Mask, places_in_group
from evalstrata.sampling.plan import Plan
from evalstrata.sampling.strata import Ints, combined_codes


def best_members(families: Ints) -> Mask:
    """Rows come best first, so a family's first row stands for it."""
    return places_in_group(families) == 0


def members_for_quotas(plan: Plan, families: Ints, cells: Ints) -> Mask:
    """Like `best_members`, but another member stands in where its cell needs the item."""
    standing = best_members(families)
    _, firsts = combined_codes([families, cells])
    firsts = np.sort(firsts[np.bincount(families[firsts])[families[firsts]] > 1])
    if not firsts.size:
        return standing
    from evalstrata.sampling.allocate import Movable, family_moves

    rows_by_family: dict[int, dict[int, int]] = defaultdict(dict)
    for row in firsts.tolist():
        rows_by_family[families[row]][int(cells[row])] = row
    alike: dict[tuple[int, tuple[int, ...]], list[dict[int, int]]] = defaultdict(list)
    for rows in rows_by_family.values():
        home, *others = rows
        alike[home, tuple(sorted(others))].append(rows)

    groups = sorted(alike)
    movable = [Movable(*group, len(alike[group])) for group in groups]
    available = np.bincount(cells[standing], minlength=len(plan.ideal))
    for (home, targets), moves in zip(groups, family_moves(plan, available, movable), strict=True):
        # The worst-ranked move first, which spares the parent version's items.
        for target in np.repeat(targets, moves):
            rows = alike[home, targets].pop()
            standing[[rows[home], rows[target]]] = False, True
    return standing
