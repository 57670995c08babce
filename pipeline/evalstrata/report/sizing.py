"""Size for the decision: what each level of the release can detect, and what more would take."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.report.built import Built
from evalstrata.stats.power import DISCORDANCE, detectable_difference, items_needed

# The usual rate counts for this many items, so that a thin pilot cannot promise too much.
_PRIOR_ITEMS = 4


class Size(NamedTuple):
    level: str | None
    """None for the whole release."""
    items: int
    effective: float
    piloted: int
    discordance: float
    detectable: float | None
    needed: list[int]


def sizes(built: Built, differences: Sequence[float]) -> list[Size]:
    """Each level that has released items, then the whole; all are taken to be tested together."""
    released = built.pool.select(["level", "family", "pass_rate", "n_models"])
    released = released.filter(built.pool["selected"])
    parts: dict[str | None, pa.Table] = {
        level: part
        for level in built.levels
        if len(part := released.filter(pc.equal(released["level"], level)))
    }
    if len(parts) > 1:
        parts[None] = released
    return [_size(level, part, differences, len(parts)) for level, part in parts.items()]


def _size(level: str | None, items: pa.Table, differences: Sequence[float], tests: int) -> Size:
    # Kish's design effect, with each family taken to pass or fail as one.
    families = np.array(pc.value_counts(items["family"]).field("counts"))
    inflation = float(families @ families) / len(items)

    piloted = items.filter(pc.greater(items["n_models"], 1))
    rate, models = np.array(piloted["pass_rate"]), np.array(piloted["n_models"])
    # The chance that two different models of an item's panel part ways on it.
    split = np.minimum(2 * rate * (1 - rate) * models / (models - 1), 1)
    discordance = float(split.sum() + _PRIOR_ITEMS * DISCORDANCE) / (len(split) + _PRIOR_ITEMS)

    effective = len(items) / inflation
    detectable = detectable_difference(effective, discordance, tests)
    needed = [ceil(items_needed(each, discordance, tests) * inflation) for each in differences]
    return Size(level, len(items), effective, len(piloted), discordance, detectable, needed)
