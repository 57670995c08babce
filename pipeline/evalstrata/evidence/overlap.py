"""Telling new results from those that the evidence already holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evalstrata.core.names import ERROR
from evalstrata.evidence.runs import Run


class Sifted(NamedTuple):
    """A run's new rows, and those that contradict what is held under the same run's name.

    `is_rerun` says that it has no name, and contradicts a run that has none either.
    """

    new: pd.DataFrame
    contrary: pd.DataFrame
    is_rerun: bool


def sift(run: Run, held: Iterable[Run], place: Sequence[str]) -> Sifted:
    """Take out the rows that `held` has, going by the `place` columns.

    Runs with names are the same run if their names are. Runs without are the same if they agree
    wherever they overlap, as a table does that has grown since. A failed request holds no place
    against a later reply.
    """
    rows, contrary, is_rerun = run.rows, [run.rows[:0]], False
    for other in held:
        if (other.model, other.name) != (run.model, run.name) or rows.empty or other.rows.empty:
            continue
        theirs = other.rows.drop_duplicates(list(place))
        both = rows[list(place)].merge(theirs, how="left", on=list(place), indicator=True)
        both = both.set_axis(rows.index)
        shared = (both["_merge"] == "both") & (
            (both["status"] != ERROR) | (rows["status"] == ERROR)
        )
        same = np.logical_and.reduce([_equal(rows[c], both[c]) for c in ("reply", "verdict")])
        differing = shared & ~same & (rows["status"] != ERROR)
        if run.name is not None or not differing.any():
            contrary.append(rows[differing])
            rows = rows[~shared]
        else:
            is_rerun = True
    return Sifted(rows, pd.concat(contrary), is_rerun)


def _equal(left: pd.Series, right: pd.Series) -> pd.Series:
    return (left == right).fillna(False).astype(bool) | (left.isna() & right.isna())
