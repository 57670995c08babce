"""A small integer program whose goals are met in order of priority."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from evalstrata.sampling.strata import Ints


class Program:
    def __init__(self) -> None:
        self._upper: list[float] = []
        self._whole: list[bool] = []
        self._entries: list[tuple[Any, Any, Any]] = []
        self._limits: list[tuple[float, float]] = []

    def copy(self) -> "Program":
        twin = Program()
        vars(twin).update({name: list(values) for name, values in vars(self).items()})
        return twin

    def variables(self, upper: Sequence[float] | NDArray[Any], *, whole: bool = True) -> Ints:
        """Add variables that run from 0 to their upper bounds."""
        self._upper.extend(upper)
        self._whole.extend([whole] * len(upper))
        return np.arange(len(self._upper) - len(upper), len(self._upper))

    def require(
        self, low: float, high: float, plus: ArrayLike, minus: ArrayLike | None = None
    ) -> None:
        """Keep the sum of the variables `plus`, less that of `minus`, between two limits."""
        for chosen, sign in ((plus, 1), ([] if minus is None else minus, -1)):
            columns = np.array(chosen, np.int64, ndmin=1)
            signs, rows = np.full(len(columns), sign), np.full(len(columns), len(self._limits))
            self._entries.append((signs, rows, columns))
        self._limits.append((low, high))

    def minimise(self, variables: Ints, costs: ArrayLike = 1) -> Ints:
        """Every variable's value at the proven optimum."""
        objective = np.zeros(len(self._upper))
        objective[variables] = costs
        signs, rows, columns = map(np.concatenate, zip(*self._entries, strict=True))
        matrix = coo_array((signs, (rows, columns)), (len(self._limits), len(objective)))
        result = milp(
            objective,
            integrality=self._whole,
            bounds=Bounds(0, self._upper),
            constraints=LinearConstraint(matrix, *np.array(self._limits).T),
            options={"mip_rel_gap": 0},
        )
        assert result.success, result.message
        return np.rint(result.x).astype(np.int64)

    def settle(self, variables: Ints) -> int:
        """Make a sum as small as it can be, and hold it there for all later goals."""
        least = int(self.minimise(variables)[variables].sum()) if len(variables) else 0
        self.require(0, least, variables)
        return least
