"""Item response models for a matrix of items by models, where NaN means no answer."""

from typing import NamedTuple

import numpy as np

from evalstrata.stats.intervals import Floats

_MOST_ROUNDS = 200
_TOLERANCE = 1e-3
# A full Newton step can overshoot far where a curve is nearly flat.
_LONGEST_STEP = 0.7
# The variances of log discrimination and difficulty to start from, and their worth in items.
_START_VARIANCE = np.array([0.25, 2.0])
_START_WEIGHT = 3


class TwoParameterFit(NamedTuple):
    """Abilities have mean 0 and standard deviation 1, so scales differ between panels."""

    discrimination: Floats
    difficulty: Floats
    difficulty_error: Floats
    ability: Floats


def logistic(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def fit_rasch(scores: Floats) -> tuple[Floats, Floats]:
    """Each item's difficulty and each model's ability, in logits.

    Joint estimates under a wide normal prior, which keeps a perfect score finite.
    """
    seen, passed = ~np.isnan(scores), np.nan_to_num(scores)
    difficulty, ability = np.zeros(scores.shape[0]), np.zeros(scores.shape[1])
    for _ in range(_MOST_ROUNDS):
        chance = logistic(ability - difficulty[:, None]) * seen
        slope = (chance - passed).sum(axis=1) - difficulty / 4
        step = np.clip(slope / ((chance * (1 - chance)).sum(axis=1) + 1 / 4), -1, 1)
        difficulty += step
        difficulty -= difficulty.mean()
        chance = logistic(ability - difficulty[:, None]) * seen
        slope = (passed - chance).sum(axis=0) - ability / 25
        shift = np.clip(slope / ((chance * (1 - chance)).sum(axis=0) + 1 / 25), -1, 1)
        ability += shift
        if np.abs(shift).max() < _TOLERANCE:
            break
    return difficulty, ability


def fit_two_parameter(scores: Floats, hopeless_slope: float = 0.0) -> TwoParameterFit:
    """Fit P(pass) = logistic(discrimination x (ability - difficulty)). Scores may be fractions.

    Bayes modal estimation by EM (Mislevy 1986), with normal priors on difficulty and on log
    discrimination that are themselves learnt from the items: a panel of dozens says too little
    about one item alone. Thousands of items pin an ability more tightly than a fixed grid can
    show, so each ability has a normal posterior of its own instead.

    The fit stops early if the median discrimination sinks below `hopeless_slope`: between models
    of equal ability there is no scale to find, and the estimates drift without end.
    """
    seen, passed = (~np.isnan(scores)).astype(np.float64), np.nan_to_num(scores)
    difficulty, ability = fit_rasch(scores)
    scale = max(float(ability.std()), 0.2)
    items = np.column_stack(
        [np.full(len(scores), np.log(scale)), (difficulty - ability.mean()) / scale]
    )
    ability = (ability - ability.mean()) / scale
    variance = _START_VARIANCE
    for _ in range(_MOST_ROUNDS):
        before = items
        ability, doubt = _update_abilities(passed, seen, items, ability)
        items, errors = _update_items(passed, seen, items, ability, doubt, variance)
        # Rescaling every round (parameter expansion) fixes the scale and speeds EM up.
        centre, scale = ability.mean(), float(np.sqrt(ability.var() + (doubt**2).mean()))
        ability = (ability - centre) / scale
        items = np.column_stack([items[:, 0] + np.log(scale), (items[:, 1] - centre) / scale])
        errors[:, 1] /= scale**2
        scatter = len(items) * (items.var(axis=0) + errors.mean(axis=0))
        variance = (scatter + _START_WEIGHT * _START_VARIANCE) / (len(items) + _START_WEIGHT)
        settled = np.sqrt(np.mean((items - before) ** 2)) < _TOLERANCE
        if settled or np.exp(np.median(items[:, 0])) < hopeless_slope:
            break
    return TwoParameterFit(np.exp(items[:, 0]), items[:, 1], np.sqrt(errors[:, 1]), ability)


def _update_abilities(
    passed: Floats, seen: Floats, items: Floats, ability: Floats
) -> tuple[Floats, Floats]:
    """A Newton step towards each posterior's mean, and its standard deviation."""
    slope = np.exp(items[:, 0])
    chance = logistic(slope[:, None] * (ability - items[:, 1:])) * seen
    weight = chance * (1 - chance)
    precision = slope**2 @ weight + 1
    # The posterior is skewed near a perfect score, so its mean lies beyond its mode.
    skew = slope**3 @ (weight * (1 - 2 * chance)) / (2 * precision)
    step = (slope @ (passed - chance) - ability - skew) / precision
    return ability + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), precision**-0.5


def _update_items(
    passed: Floats, seen: Floats, items: Floats, ability: Floats, doubt: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """A scoring step on a = log discrimination and b = difficulty, and their variances."""
    slope, difficulty = np.exp(items[:, 0]), items[:, 1]
    residuals, weights = np.zeros((len(items), 2)), np.zeros((len(items), 3))
    for node in (ability - doubt, ability + doubt):
        chance = logistic(slope[:, None] * (node - difficulty[:, None])) * seen
        powers = np.vander(node, 3, increasing=True) / 2
        residuals += (passed - chance) @ powers[:, :2]
        weights += (chance * (1 - chance)) @ powers
    (r0, r1), (w0, w1, w2) = residuals.T, weights.T
    aa = slope**2 * (w2 - 2 * difficulty * w1 + difficulty**2 * w0) + 1 / variance[0]
    bb = slope**2 * w0 + 1 / variance[1]
    ab = -(slope**2) * (w1 - difficulty * w0)
    pull = (items - items.mean(axis=0)) / variance
    # The last term integrates difficulty out (Laplace); a joint mode overstates discrimination.
    gradient_a = slope * (r1 - difficulty * r0) - pull[:, 0] - slope**2 * w0 / bb
    gradient_b = -slope * r0 - pull[:, 1]
    determinant = (aa * bb - ab**2)[:, None]
    step = np.column_stack([bb * gradient_a - ab * gradient_b, aa * gradient_b - ab * gradient_a])
    step = np.clip(step / determinant, -_LONGEST_STEP, _LONGEST_STEP)
    return items + step, np.column_stack([bb, aa]) / determinant
