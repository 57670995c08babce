"""A latent-truth model: how well do a panel's answers fit a sound item, or a faulty one?

As in Dawid and Skene's model, the true answer is unknown; as in Rasch's, a model finds it with a
chance set by its ability and the item's difficulty. Four accounts of an item compete:

- sound: the key is true;
- wrong key: the commonest other answer, the rival, is true;
- two answers: both are defensible, so the choice between them owes nothing to ability;
- ill-posed: however able a model is, it meets the key only some of the time.

Mistakes cluster even on sound items, so they follow a Dirichlet-multinomial. How much they cluster,
how hard items run and how common faults are in each subject are learnt by EM, from answers alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, gammaln

from evalstrata.stats.intervals import Floats
from evalstrata.stats.irt import fit_rasch, logistic

SOUND, WRONG_KEY, TWO_ANSWERS, ILL_POSED = range(4)
# Audits of public benchmarks find a few items in a hundred faulty.
FAULT_RATE = 0.06

_DIFFICULTIES = np.linspace(-9, 9, 19)
_CONCENTRATIONS = np.array([0.25, 1, 4, 16])
_CEILINGS = (0.125, 0.375, 0.625, 0.875)
# The ill-posed account has one variant for each ceiling.
_ACCOUNT_OF = np.array([SOUND, WRONG_KEY, TWO_ANSWERS, *[ILL_POSED] * len(_CEILINGS)])
_START_PRIOR = np.array([1 - FAULT_RATE, *[FAULT_RATE / 3] * 3])
_START_DIFFICULTY, _START_VARIANCE = -1.0, 4.0
# How many items each starting belief is worth.
_START_WEIGHT = 50
_ROUNDS = 10


class Votes(NamedTuple):
    """One source's votes. The first three are items by models, and hold vote weights."""

    for_key: Floats
    for_rival: Floats
    for_neither: Floats
    # One entry for each distinct answer that is neither the key nor the rival.
    other_item: NDArray[np.int64]
    other_votes: Floats
    # Per item: how many ways there are to be wrong, and a code for its subject.
    wrong_ways: Floats
    subject: NDArray[np.int64]


def weigh_accounts(votes: Votes) -> Floats:
    """Each item's posterior log odds of each account against `sound`, as accounts by items."""
    cast = votes.for_key + votes.for_rival + votes.for_neither
    passes = np.divide(votes.for_key, cast, out=np.full_like(cast, np.nan), where=cast > 0)
    difficulty, ability = fit_rasch(passes)
    worth = _independent_share(passes - logistic(ability - difficulty[:, None]))
    chance = logistic((ability - np.median(ability))[:, None] - _DIFFICULTIES)
    by_difficulty = _passing(votes, chance, worth)
    by_concentration = _scattering(votes, worth)[_ACCOUNT_OF]

    difficulty_prior = _bell(_START_DIFFICULTY, _START_VARIANCE)
    concentration_prior = np.full(len(_CONCENTRATIONS), 1 / len(_CONCENTRATIONS))
    account_prior = _START_PRIOR[:, None]
    # Scaled per item and account, so that EM's rounds need no exponentials.
    offset = by_difficulty.max(axis=2) + by_concentration.max(axis=2)
    for table in (by_difficulty, by_concentration):
        np.exp(table - table.max(axis=2, keepdims=True), out=table)
    for _ in range(_ROUNDS):
        passing = by_difficulty @ difficulty_prior
        scattering = by_concentration @ concentration_prior
        prior = (account_prior / np.bincount(_ACCOUNT_OF)[:, None])[_ACCOUNT_OF]
        joint = offset + np.log(passing * scattering * prior)
        belief = np.exp(joint - np.logaddexp.reduce(joint))
        difficulty_prior = _learn_difficulty(
            np.tensordot(belief / passing, by_difficulty) * difficulty_prior
        )
        found = np.tensordot(belief / scattering, by_concentration) * concentration_prior
        concentration_prior = (found + _START_WEIGHT / len(found)) / (len(cast) + _START_WEIGHT)
        account_prior = _learn_accounts(belief, votes.subject)
    return np.vstack([joint[:ILL_POSED], np.logaddexp.reduce(joint[ILL_POSED:])]) - joint[SOUND]


def _independent_share(residuals: Floats) -> float:
    """What a vote is worth, given that models trained alike err alike.

    It is the participation ratio of the residuals' correlation matrix, over the number of models.
    """
    known = np.nan_to_num(residuals)
    products = known.T @ known
    scale = np.sqrt(products.diagonal() + 1e-9)
    # Take off what chance alone adds to a squared correlation.
    excess = (products / np.outer(scale, scale)) ** 2 - 1 / len(known)
    np.fill_diagonal(excess, 0)
    return 1 / (1 + max(float(excess.sum()), 0) / len(scale))


def _passing(votes: Votes, chance: Floats, worth: float) -> Floats:
    """By variant, item and difficulty: the log chance that just these models find the truth."""
    key, rival = votes.for_key * worth, votes.for_rival * worth
    cast = key + rival + votes.for_neither * worth
    variants = [(key, chance), (rival, chance), (key + rival, chance)]
    variants += [(key, ceiling * chance) for ceiling in _CEILINGS]
    passing = np.stack([won @ np.log(p) + (cast - won) @ np.log1p(-p) for won, p in variants])
    passing[TWO_ANSWERS] += betaln(key.sum(axis=1) + 1, rival.sum(axis=1) + 1)[:, None]
    # The rival was picked after the fact, from all the wrong answers.
    passing[[WRONG_KEY, TWO_ANSWERS]] -= np.log(votes.wrong_ways)[:, None]
    return passing


def _scattering(votes: Votes, worth: float) -> Floats:
    """By account, item and concentration: the log chance of the mistakes falling as they did."""

    def gain(count: Floats, weight: Floats) -> Floats:
        return gammaln(worth * count[:, None] + weight) - gammaln(weight)

    size = len(votes.wrong_ways)
    each = _CONCENTRATIONS / votes.wrong_ways[:, None]
    others = np.zeros_like(each)
    np.add.at(others, votes.other_item, gain(votes.other_votes, each[votes.other_item]))
    rest = np.bincount(votes.other_item, votes.other_votes, size)
    key, rival = votes.for_key.sum(axis=1), votes.for_rival.sum(axis=1)
    mistaken = (rival, key, np.zeros(size), rival)
    return np.stack(
        [others + gain(count, each) - gain(rest + count, _CONCENTRATIONS) for count in mistaken]
    )


def _learn_difficulty(found: Floats) -> Floats:
    weight = found.sum() + _START_WEIGHT
    mean = (found @ _DIFFICULTIES + _START_WEIGHT * _START_DIFFICULTY) / weight
    scatter = found @ (_DIFFICULTIES - mean) ** 2 + _START_WEIGHT * _START_VARIANCE
    return _bell(mean, scatter / weight)


def _learn_accounts(belief: Floats, subject: NDArray[np.int64]) -> Floats:
    """Each item's prior, from its subject: faults cluster where items share an origin."""
    by_account = np.add.reduceat(belief, np.arange(len(_START_PRIOR)))
    found = np.stack([np.bincount(subject, share) for share in by_account])
    found += _START_WEIGHT * _START_PRIOR[:, None]
    prior = (found / found.sum(axis=0))[:, subject]
    # Answers cannot tell many faults from many hard items, so the source's overall rate is capped.
    prior[WRONG_KEY:] *= min(FAULT_RATE / prior[WRONG_KEY:].sum(axis=0).mean(), 1)
    prior[SOUND] = 1 - prior[WRONG_KEY:].sum(axis=0)
    return prior


def _bell(mean: float, variance: float) -> Floats:
    """A logistic density: its long tail allows for sound items that trap nearly every model."""
    chance = logistic((_DIFFICULTIES - mean) * np.pi / np.sqrt(3 * variance))
    density = chance * (1 - chance)
    return density / density.sum()
