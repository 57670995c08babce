from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest
from statsmodels.stats.multitest import multipletests

from evalstrata.stats.intervals import difference_interval, mean_interval
from evalstrata.stats.paired import holm, sign_flip_p
from evalstrata.stats.power import detectable_difference, items_needed


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 30), (30, 30), (7, 30), (500, 1319)])
def test_independent_items_get_the_exact_interval(hits, n):
    found = mean_interval([1] * hits + [0] * (n - hits), np.arange(n))
    assert (found.low, found.high) == pytest.approx(binomtest(hits, n).proportion_ci())


def test_thirty_items_cover_every_rate():
    bounds = np.array([mean_interval([1] * k + [0] * (30 - k))[1:3] for k in range(31)])
    for rate in np.linspace(0, 1, 201):
        inside = (bounds[:, 0] <= rate) & (rate <= bounds[:, 1])
        assert binom.pmf(np.arange(31), 30, rate) @ inside >= 0.95


@pytest.mark.parametrize("scores", [[1] * 20, [1] * 13 + [0] * 7])
def test_copies_of_an_item_add_no_certainty(scores):
    copied = mean_interval(np.repeat(scores, 5), np.repeat(list("abcdefghijklmnopqrst"), 5))
    assert copied == pytest.approx(mean_interval(scores))


@pytest.mark.parametrize("sizes", [[2] * 15, [10] + [1] * 20, [10] * 4 + [1] * 60])
@pytest.mark.parametrize("rate", [0.05, 0.35])
def test_families_that_move_as_one_are_covered(sizes, rate):
    random, families = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    draws = (random.random((1000, len(sizes))) < rate)[:, families]
    found = [mean_interval(scores, families) for scores in draws]
    assert np.mean([each.low <= rate <= each.high for each in found]) >= 0.93


def test_two_models_that_always_agree_leave_doubt():
    found = difference_interval(np.zeros(30))
    assert found.low < -0.05 < 0.05 < found.high


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 7)), min_size=1, max_size=14))
def test_the_paired_test_matches_enumeration(items):
    thirds, families = zip(*items, strict=True)
    totals = [sum(d for d, family in items if family == name) for name in set(families)]
    flips = [np.dot(signs, totals) for signs in product((1, -1), repeat=len(totals))]
    expected = np.mean(np.abs(flips) >= abs(sum(totals)))
    assert sign_flip_p(np.array(thirds) / 3, families) == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses"), [(0, 6), (4, 4), (9, 2), (30_000, 29_500)])
def test_single_items_get_mcnemars_exact_test(wins, losses):
    differences = [1] * wins + [-1] * losses + [0] * 5
    assert sign_flip_p(differences) == pytest.approx(binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("count", [60, 1500])
def test_fine_grained_differences_match_random_flips(count):
    random = np.random.default_rng(2)
    differences = random.uniform(-1, 1, count)
    differences += 1 / np.sqrt(count) - differences.mean()
    flips = random.choice([-1.0, 1.0], (6000, count)) @ differences
    expected = np.mean(np.abs(flips) >= differences.sum())
    assert sign_flip_p(differences) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize("p_values", [[0.04, 0.01, 0.03, 0.005], [0.02, 0.9, 0.02, 0.6, 0]])
def test_holm_matches_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(("difference", "tests"), [(0.05, 1), (0.1, 4), (0.2, 10)])
def test_the_items_needed_give_the_exact_test_its_power(difference, tests):
    n, win_share = items_needed(difference, 0.25, tests), (0.25 + difference) / 0.5
    power = 0
    for flips in range(n + 1):
        wins = np.arange(flips + 1)
        rejected = 2 * binom.sf(wins - 1, flips, 0.5) <= 0.05 / tests
        power += binom.pmf(flips, n, 0.25) * binom.pmf(wins[rejected], flips, win_share).sum()
    assert 0.78 <= power <= 0.9
    assert detectable_difference(n, 0.25, tests) == pytest.approx(difference, rel=0.01)


def test_a_handful_of_items_detects_nothing():
    assert detectable_difference(4) is None
