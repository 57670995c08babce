"""A small integer program whose goals are met in order of priority."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import coo_array, csr_array, vstack

from evalstrata.sampling.strata import Ints

Floats = NDArray[np.float64]

_TOLERANCE = 1e-6
_FIRST_WIDTH = 200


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

    def require(self, low: float, high: float, plus: ArrayLike, minus: ArrayLike = ()) -> None:
        """Keep the sum of the variables `plus`, less that of `minus`, between two limits."""
        for chosen, sign in ((plus, 1), (minus, -1)):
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
        low, high = np.array(self._limits, float).T
        return _solve(objective, matrix.tocsr(), low, high, np.array(self._upper), self._whole)

    def settle(self, variables: Ints) -> int:
        """Make a sum as small as it can be, and hold it there for all later goals."""
        least = int(self.minimise(variables)[variables].sum()) if len(variables) else 0
        self.require(0, least, variables)
        return least


def _solve(
    costs: Floats, matrix: csr_array, low: Floats, high: Floats, upper: Floats, whole: list[bool]
) -> Ints:
    """Solve the linear relaxation, then search only among variables that are cheap to change.

    A variable whose reduced cost exceeds the gap to the relaxation cannot move in any better
    solution, which proves the result optimal (reduced-cost fixing). Else the search widens.
    """
    above, below = np.isfinite(low) & (low < high), np.isfinite(high) & (low < high)
    relaxed = linprog(
        costs,
        vstack([-matrix[above], matrix[below]]),
        np.concatenate([-low[above], high[below]]),
        matrix[low == high],
        low[low == high],
        bounds=np.column_stack([np.zeros(len(upper)), upper]),
    )
    assert relaxed.success, relaxed.message
    rounded = np.rint(relaxed.x)
    if np.abs(relaxed.x - rounded).max() < _TOLERANCE:
        return rounded.astype(np.int64)

    reduced = np.abs(relaxed.lower.marginals + relaxed.upper.marginals)
    at_bound = np.flatnonzero(np.minimum(relaxed.x, upper - relaxed.x) < _TOLERANCE)
    fixed, width = at_bound[np.argsort(reduced[at_bound], kind="stable")], _FIRST_WIDTH
    while True:
        fixed, width = fixed[width:], width * 3
        bounds = np.array([np.zeros(len(upper)), upper])
        bounds[:, fixed] = rounded[fixed]
        result = milp(
            costs,
            integrality=whole,
            bounds=Bounds(*bounds),
            constraints=LinearConstraint(matrix, low, high),
            options={"mip_rel_gap": 0},
        )
        assert result.success or fixed.size, result.message
        allowance = reduced[fixed[0]] + _TOLERANCE if fixed.size else np.inf
        if result.success and result.fun - relaxed.fun <= allowance:
            return np.rint(result.x).astype(np.int64)
