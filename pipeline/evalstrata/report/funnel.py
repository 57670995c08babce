"""Where every row went, from the sources to the release."""

from typing import NamedTuple

from evalstrata.report.built import Built

# Faults come first, in the order in which they bar an item; then what the draw left.
_FAULTS = ("rejected", "withdrawn", "dropped", "duplicate", "conflict", "leaked", "expired")
_DRAW = ("level_not_sampled", "same_family", "not_drawn")
_SELECTED = ("drawn", "kept_from_parent")


class Step(NamedTuple):
    reason: str
    lost: int
    left: int
    fault: bool


def funnel(built: Built) -> list[Step]:
    """The reasons that set any row aside. The last step leaves the released items."""
    read = built.manifests["ingest"]["counts"]
    lost = dict.fromkeys([*_FAULTS, *_DRAW], 0) | built.manifests["sample"]["reasons"]
    steps, left = [], read["rows_read"]
    for reason, count in (lost | {"rejected": read["rejected"]}).items():
        if count and reason not in _SELECTED:
            left -= count
            steps.append(Step(reason, count, left, reason in _FAULTS))
    return steps
