"""What a manifest says about the chosen items and those left out: ids and counts only."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import counts

NOT_IN_SOURCES = "not_in_sources"
STRATUM = ("level", "task_type", "language")

_SPREAD = ("task_type", "language", "domain", "source", "license", "scorer", "contamination_status")
_MOST_LISTED = 500


def distributions(items: pa.Table, levels: Sequence[str]) -> dict[str, dict[str, int]]:
    """Items per value of each field. Levels keep their order; other values go by name."""
    by_level = counts(items["level"])
    ordered = {level: by_level[level] for level in (*levels, *by_level) if level in by_level}
    return {"level": ordered} | {field: counts(items[field]) for field in _SPREAD}


def left_out(sample: pa.Table) -> dict[str, list[str] | int]:
    """Per reason, the ids that were not selected, or only their number if they are many.

    Items that merely lost the draw are always counted, as every change would reshuffle the list.
    """
    rest = sample.filter(pc.invert(sample["selected"]))
    return {
        reason: count
        if count > _MOST_LISTED or reason == "not_drawn"
        else rest["id"].filter(pc.equal(rest["reason"], reason)).to_pylist()
        for reason, count in counts(rest["reason"]).items()
    }


def why_absent(ids: Collection[str], sample: pa.Table) -> dict[str, str]:
    """The reason for each of these ids that the sample does not select."""
    wanted = pa.array(sorted(ids), pa.string())
    found = sample.take(pc.index_in(wanted, value_set=sample["id"]))
    absent = pc.invert(found["selected"].fill_null(False))
    reasons = found["reason"].cast(pa.string()).fill_null(NOT_IN_SOURCES).filter(absent)
    return dict(zip(wanted.filter(absent).to_pylist(), reasons.to_pylist(), strict=True))


def unpiloted_strata(
    items: pa.Table, inherited: Collection[str], piloted: Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """The strata that have new items and no pilot evidence, with the number of new items."""
    old = pc.is_in(items["id"], value_set=pa.array(list(inherited), pa.string()))
    new = items.select(STRATUM).filter(pc.invert(old))
    covered = {tuple(stratum[key] for key in STRATUM) for stratum in piloted}
    sizes = counts(pc.binary_join_element_wise(*new.columns, "\0"))
    strata = {tuple(joined.split("\0", 2)): size for joined, size in sizes.items()}
    return [
        dict(zip(STRATUM, stratum, strict=True)) | {"new_items": size}
        for stratum, size in strata.items()
        if stratum not in covered
    ]
