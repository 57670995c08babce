"""Quotas that a draw could not meet, and what would fix each."""

from typing import Any

from evalstrata.sampling.plan import Plan
from evalstrata.sampling.quotas import Quota
from evalstrata.sampling.strata import Ints

Shortfall = dict[str, Any]


def find_shortfalls(plan: Plan, taken: Ints, drawable: Ints) -> list[Shortfall]:
    """A level that is short stands for its margins, which then cannot be met either."""
    short = [level for level in plan.levels if taken[level.cells].sum() < level.low]
    explained = {level.level for level in short}
    for margin in (margin for margin in plan.margins if margin.level not in explained):
        if taken[margin.cells].sum() < margin.low:
            short.append(margin)
    # One value runs over with none under only when the others' quotas are fractions of an item.
    explained |= {quota.level for quota in short}
    for margin in (margin for margin in plan.margins if margin.level not in explained):
        if taken[margin.cells].sum() > margin.high:
            short.append(margin)
    return [_describe(quota, taken, drawable, capped=bool(plan.caps)) for quota in short]


def _describe(quota: Quota, taken: Ints, drawable: Ints, *, capped: bool) -> Shortfall:
    got, have = int(taken[quota.cells].sum()), int(drawable[quota.cells].sum())
    wanted = quota.low if got < quota.low else quota.high
    is_level = quota.field == "level"
    shares = "sample.levels" if is_level else f"sample.balance.{quota.field}"
    kind = f"{quota.level} items" + ("" if is_level else f" with {quota.field} {quota.value}")
    if got > wanted:
        remedy = f"Add {quota.level} items of other {quota.field} values, or change {shares}."
    elif have < wanted:
        remedy = (
            f"Only {have:,} {kind} can be drawn. Add {wanted - have:,} more, lower sample.size, "
            f"or lower this share in {shares}."
        )
    else:
        rivals = "sample.cap" if is_level else "the other quotas" + " or sample.cap" * capped
        remedy = (
            f"There are {have:,} {kind}, but taking more would break {rivals}. Add such items "
            "of more varied kinds, or loosen that."
        )
    return {
        "level": quota.level,
        "field": quota.field,
        "value": quota.value,
        "wanted": wanted,
        "got": got,
        "remedy": remedy,
    }


def shortfall_text(shortfall: Shortfall) -> str:
    where = shortfall["level"]
    if shortfall["field"] != "level":
        where += f", {shortfall['field']} {shortfall['value']}"
    return (
        f"{where}: wanted {shortfall['wanted']:,}, got {shortfall['got']:,}. {shortfall['remedy']}"
    )
