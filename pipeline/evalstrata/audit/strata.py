"""The groups of items within which agreement is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.audit.labels import Labels, numbers
from evalstrata.core.columns import Column, field_values
from evalstrata.core.config.audit import StrataConfig
from evalstrata.core.errors import InputError
from evalstrata.core.names import UNRATED
from evalstrata.files.raw import column_key
from evalstrata.stats.agreement_distances import Ints

_PARAM = "audit.agreement.strata.by"


@dataclass(frozen=True)
class Strata:
    # Easiest first. `unrated`, if present, is last and has no place in that order.
    names: list[str]
    # By labelled item: its stratum, or -1 if it counts only in `all`.
    of_item: Ints
    # By name, the lowest and highest score in a quantile.
    ranges: dict[str, list[float]]


def of_labelled(column: Column, labels: Labels) -> Column:
    """A pool's column for the labelled items; null for those outside the pool."""
    return column.take(pa.array(labels.pool_row, mask=labels.pool_row < 0))


def stratify(labels: Labels, pool: pa.Table, levels: Sequence[str], config: StrataConfig) -> Strata:
    if config.by == "level":
        level = of_labelled(pool["level"], labels)
        names = [name for name in levels if name != UNRATED]
        names += [UNRATED] if pc.any(pc.equal(level, UNRATED)).as_py() else []
        place = pc.index_in(level, value_set=pa.array(names, pa.string()))
        return Strata(names, np.array(place.fill_null(-1), np.int64), {})
    if any(column_key(question.name) == column_key(config.by) for question in labels.questions):
        raise InputError(
            f"{config.by!r} is one of the labels. Strata cut from the ratings would only repeat "
            "their disagreement. Choose `level`, or a score such as annotation time.",
            field=_PARAM,
        )
    score = labels.score
    if np.isnan(score).all() and (column := field_values(pool, config.by)) is not None:
        score = numbers(of_labelled(column, labels), config.by)
    if not (known := np.isfinite(score)).any():
        raise InputError(
            f"no labelled item has a {config.by!r}, in the labels or among its own fields.",
            field=_PARAM,
        )
    # Equal scores stay together, so there may be fewer groups than were asked for.
    hardness = score[known] if config.higher_is == "harder" else -score[known]
    _, tie, sizes = np.unique(hardness, return_inverse=True, return_counts=True)
    middle = (np.cumsum(sizes) - sizes / 2) / len(hardness)
    used, group = np.unique((middle * config.quantiles).astype(int), return_inverse=True)
    of_item = np.full(len(score), -1)
    of_item[known] = group[tie]
    names = [f"q{number + 1}" for number in range(len(used))]
    ranges = {
        name: [round(float(end(score[of_item == place])), 4) for end in (np.min, np.max)]
        for place, name in enumerate(names)
    }
    return Strata(names, of_item, ranges)
