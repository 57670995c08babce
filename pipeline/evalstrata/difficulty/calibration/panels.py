"""Common panels: blocks of items that the same models answered."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.core.names import CORRECT, UNPARSED, WRONG
from evalstrata.stats.intervals import Floats
from evalstrata.stats.irt import fit_rasch, logistic

# A panel's items each have this share of its models, and its models this share of its items.
_COVERAGE = 0.8
# A further panel must bring this share of results that no earlier one holds.
_NOVELTY = 0.1
_MOST_PANELS = 50
_SEEDS = 6


class Panel(NamedTuple):
    """Rows and columns of the score matrix."""

    items: NDArray[np.int64]
    models: NDArray[np.int64]


def score_matrix(
    responses: pd.DataFrame, items: pd.Index, models: pd.Index, *, unparsed_as_failed: bool
) -> Floats:
    """Items by models: the share of repeats passed, and NaN where nothing can be judged.

    A reply that we cannot read is a failure only if a harness or judge found it one.
    """
    outcome = responses["outcome"]
    failed_anyway = (responses["imported"] == WRONG) | unparsed_as_failed
    judged = (outcome.isin([CORRECT, WRONG]) | (outcome == UNPARSED) & failed_anyway).to_numpy()
    cells = items.get_indexer(responses["item"]) * len(models)
    cells = (cells + models.get_indexer(responses["model"]))[judged]
    size = len(items) * len(models)
    tries = np.bincount(cells, minlength=size)
    passes = np.bincount(cells, (outcome == CORRECT).to_numpy()[judged], size)
    scores = np.divide(passes, tries, out=np.full(size, np.nan), where=tries > 0)
    return scores.reshape(len(items), len(models))


def find_panels(seen: Mask, tasks: NDArray[np.int64]) -> list[Panel]:
    """Panels for the whole pool, and for any task family that further models answered."""
    rows_by_models: dict[tuple[int, ...], NDArray[np.int64]] = {}
    uncovered = seen.copy()
    for rows in (np.arange(len(seen)), *pd.Series(tasks).groupby(tasks).indices.values()):
        for block in _cover(seen[rows]) if uncovered[rows].any() else ():
            items, models = rows[block.items], tuple(block.models.tolist())
            cells = np.ix_(items, block.models)
            if uncovered[cells].sum() >= _COVERAGE * len(items):
                rows_by_models[models] = np.union1d(rows_by_models.get(models, items), items)
                uncovered[cells] = False
    return [Panel(items, np.array(models)) for models, items in rows_by_models.items()]


def _cover(seen: Mask) -> list[Panel]:
    """Cover the results greedily with nearly complete blocks, largest first. They may overlap."""
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, first, kind, sizes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), True, True, return_counts=True
    )
    patterns = seen[first]
    uncovered = patterns.copy()
    panels: list[Panel] = []
    while uncovered.any() and len(panels) < _MOST_PANELS:
        blocks = [_settle(patterns, sizes, seed) for seed in _seeds(patterns, sizes, uncovered)]
        news = [sizes[rows] @ uncovered[rows][:, models].sum(axis=1) for rows, models in blocks]
        worthwhile = [
            new if new >= _NOVELTY * sizes[rows].sum() * models.sum() else 0
            for new, (rows, models) in zip(news, blocks, strict=True)
        ]
        if not any(worthwhile):
            break
        rows, models = blocks[int(np.argmax(worthwhile))]
        uncovered[np.ix_(rows, models)] = False
        panels.append(Panel(np.flatnonzero(rows[kind]), np.flatnonzero(models)))
    return panels


def _seeds(patterns: Mask, sizes: NDArray[np.int64], uncovered: Mask) -> Iterator[Mask]:
    """The sets of models that hold most uncovered results, and what pairs of them share."""
    unserved = (uncovered == patterns).all(axis=1)
    weight = sizes * uncovered.sum(axis=1)
    # Items in no panel yet always get a turn, however many strays the others have.
    for order in (np.argsort(-weight, kind="stable"), np.lexsort((-weight, ~unserved))):
        leading = [patterns[row] for row in order[:_SEEDS] if weight[row]]
        yield from leading
        yield from (one & other for one, other in combinations(leading, 2) if (one & other).any())


def _settle(patterns: Mask, sizes: NDArray[np.int64], models: Mask) -> tuple[Mask, Mask]:
    """Alternate between the items that the models cover and the models that cover the items."""
    rows = patterns[:, models].mean(axis=1) >= _COVERAGE
    for _ in range(3):
        covering = sizes[rows] @ patterns[rows] >= _COVERAGE * sizes[rows].sum()
        if not covering.any() or (covering == models).all():
            break
        models = covering
        rows = patterns[:, models].mean(axis=1) >= _COVERAGE
    return rows, models


def fill_gaps(scores: Floats) -> Floats:
    """Put a Rasch model's expectation in each gap, so that a weak model's absence is no pass."""
    gaps = np.isnan(scores)
    if not gaps.any():
        return scores
    difficulty, ability = fit_rasch(scores)
    return np.where(gaps, logistic(ability - difficulty[:, None]), scores)
