"""The values that a draw is balanced on."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import field_values, whole
from evalstrata.core.config.sample import Shares
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.names import UNKNOWN

Ints = NDArray[np.int64]


class Strata(NamedTuple):
    """A field's values in a fixed order, and which of them each item has."""

    field: str
    values: list[str]
    codes: Ints
    shares: Shares | None
    """None for a field that splits cells but has no quota."""

    def allowed(self) -> NDArray[np.bool_]:
        """False for items whose value the stated shares leave out."""
        stated = self.shares if isinstance(self.shares, dict) else dict.fromkeys(self.values, 1)
        return np.array([stated.get(value, 0) > 0 for value in self.values], bool)[self.codes]


def read_strata(
    pool: pa.Table, field: str, shares: Shares | None, order: list[str] | None = None
) -> Strata:
    """A missing value is the stratum `unknown`; a list's entries together are one value."""
    column = field_values(pool, field)
    if column is None or pa.types.is_map(column.type):
        known = [name for name in pool.column_names if not pa.types.is_map(pool[name].type)]
        raise InputError(
            f"no item has this field. {suggest(field, known)}",
            file="params.yaml",
            field=f"sample.balance.{field}",
        )
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, " + ")
    column = column.cast(pa.string()).fill_null("")
    column = whole(pc.if_else(pc.equal(column, ""), UNKNOWN, column))
    named = {*column.unique().to_pylist(), *(shares if isinstance(shares, dict) else ())}
    values = [*(order or ()), *sorted(named.difference(order or ()))]
    codes = pc.index_in(column, pa.array(values, pa.string()))
    return Strata(field, values, np.array(codes, np.int64), shares)


def combined_codes(codes: list[Ints]) -> tuple[Ints, Ints]:
    """Number each combination that occurs, in sorted order. Also gives one row of each."""
    combined = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        keys = combined * (column.max(initial=0) + 1) + column
        _, first, combined = np.unique(keys, return_index=True, return_inverse=True)
    return combined, first
