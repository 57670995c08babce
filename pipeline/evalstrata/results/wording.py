"""Figures as the reports spell them."""

from collections.abc import Sequence

from evalstrata.results.scores import Record
from evalstrata.results.slices import OVERALL

UNDEFINED = "n/a"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{100 * value:.1f}%"


def points(value: float | None, digits: int = 1) -> str:
    """A signed difference in percentage points."""
    return UNDEFINED if value is None else f"{round(100 * value, digits) + 0.0:+.{digits}f}"


def point_tick(value: float) -> str:
    return f"{round(100 * value, 6) + 0.0:g}"


def score_bounds(record: Record) -> str:
    low, high = record["low"], record["high"]
    return UNDEFINED if low is None else f"{100 * low:.1f} to {100 * high:.1f}"


def difference_bounds(low: float | None, high: float | None) -> str:
    return UNDEFINED if low is None else f"{points(low)} to {points(high)}"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def slice_name(record: Record) -> str:
    field = record["slice"]
    return OVERALL if field == OVERALL else f"{field.replace('_', ' ')}: {record['value']}"


def grouped(records: Sequence[Record], key: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record[key], []).append(record)
    return groups


def informative(records: Sequence[Record]) -> list[Record]:
    """Leave out each field that has one value only, as it repeats the overall figures."""
    values = {field: grouped(own, "value") for field, own in grouped(records, "slice").items()}
    return [r for r in records if r["slice"] == OVERALL or len(values[r["slice"]]) > 1]
