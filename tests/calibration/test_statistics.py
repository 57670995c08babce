from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.special import expit

from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.difficulty.calibration.items import discrimination, error_overlap, irt_estimates
from evalstrata.difficulty.calibration.levels import describe_levels, mann_whitney, separation
from evalstrata.difficulty.calibration.panels import fill_gaps, find_panels
from evalstrata.difficulty.calibration.predictors import best_cuts, predictive_signals, propose_cuts
from evalstrata.stats.irt import fit_two_parameter

CONFIG = CalibrateConfig()
LEVELS = ["easy", "medium", "hard"]
RATES = st.lists(st.integers(0, 5), min_size=2, max_size=30).map(lambda xs: np.array(xs) / 5)


def outcomes(rng, difficulty, models=20, slope=1.0):
    logit = np.reshape(slope, (-1, 1)) * (np.linspace(-1.7, 1.7, models) - difficulty[:, None])
    return (rng.random(logit.shape) < expit(logit)).astype(float)


def frame(rates, levels, family=None, suspect=False):
    family = np.arange(len(rates)) if family is None else family
    columns = {"rate": rates, "level": levels, "tested_level": levels}
    return pd.DataFrame({**columns, "family": family, "suspect": suspect})


@given(RATES, RATES)
def test_mann_whitney_matches_scipy(above, below):
    expected = stats.mannwhitneyu(above, below, method="asymptotic")
    superiority, p = mann_whitney(above, below)

    assert superiority == pytest.approx(expected.statistic / len(above) / len(below))
    assert p == pytest.approx(np.nan_to_num(expected.pvalue, nan=1.0))


@pytest.mark.parametrize(("families", "size", "models"), [(30, 1, 1), (90, 1, 8), (36, 6, 20)])
def test_levels_that_are_alike_are_seldom_said_to_differ(families, size, models):
    rng, trials, found = np.random.default_rng(1), 300, 0
    family = np.repeat(np.arange(families), size)
    for _ in range(trials):
        rates = outcomes(rng, rng.normal(-1, 2, families)[family], models).mean(axis=1)
        result = separation(frame(rates, np.array(LEVELS)[family % 3], family), LEVELS, CONFIG)
        found += result["verdict"] != "not_separate"

    assert stats.binomtest(found, trials, 0.05, alternative="greater").pvalue > 0.05


@pytest.mark.parametrize(
    ("means", "each", "verdict"),
    [
        ((-2, 0, 2), 30, "separate"),
        ((-2, 2, 2), 30, "partly"),
        ((-2, 2, 0), 30, "reversed"),
        ((-2, 0, 2), 9, "too_thin"),
    ],
)
def test_verdicts(means, each, verdict):
    rates = outcomes(np.random.default_rng(2), np.repeat(means, each)).mean(axis=1)

    assert separation(frame(rates, np.repeat(LEVELS, each)), LEVELS, CONFIG)["verdict"] == verdict


def test_a_gap_made_by_suspect_keys_is_not_separation():
    rates = np.concatenate([np.tile([0.8, 0.9], 30), np.zeros(20)])
    items = frame(rates, np.repeat(["easy", "hard"], 40), suspect=rates == 0)

    assert separation(items, LEVELS, CONFIG)["verdict"] == "rests_on_suspect_keys"


def test_a_small_panels_noise_is_not_unevenness():
    difficulty = np.concatenate([np.zeros(200), np.tile([-12, 12], 100)])
    scores = outcomes(np.random.default_rng(3), difficulty, models=3, slope=0.2)
    items = frame(scores.mean(axis=1), np.repeat(["easy", "hard"], 200))

    even, mixed = describe_levels(items, scores, LEVELS, CONFIG)

    assert scores[:200].mean(axis=1).std() > CONFIG.max_spread
    assert (even["uneven"], mixed["uneven"]) == (False, True)


def test_irt_recovers_simulated_parameters_despite_gaps():
    rng = np.random.default_rng(4)
    slope, difficulty = rng.lognormal(0.2, 0.4, 400), rng.normal(size=400)
    scores = outcomes(rng, difficulty, 200, slope)
    scores[rng.random(scores.shape) < 0.1] = np.nan

    fit = fit_two_parameter(scores)

    error = fit.difficulty - difficulty
    assert np.sqrt(np.mean(error**2)) < 0.25
    assert np.sqrt(np.mean(np.log(fit.discrimination / slope) ** 2)) < 0.2
    assert 0.9 < np.mean(np.abs(error) < 1.96 * fit.difficulty_error) < 0.99
    assert np.abs(fit.ability - np.linspace(-1.7, 1.7, 200)).mean() < 0.12


@given(arrays(float, (6, 4), elements=st.sampled_from([0, 0.5, 1, np.nan])))
def test_irt_is_finite_on_any_results(scores):
    assert all(np.isfinite(part).all() for part in fit_two_parameter(scores))


def test_irt_is_withheld_from_a_panel_of_equals():
    rng = np.random.default_rng(5)
    scores = (rng.random((300, 12)) < rng.random((300, 1))).astype(float)

    columns, facts = irt_estimates(scores, list("abcdefghijkl"), CONFIG)

    assert not columns
    assert "too alike" in facts["why"]


def test_discrimination_is_the_item_rest_correlation():
    scores = outcomes(np.random.default_rng(6), np.zeros(15))
    scores[0] = 1

    found = discrimination(scores, scores)

    expected = [stats.pearsonr(row, scores.sum(axis=0) - row)[0] for row in scores[1:]]
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(expected)


@given(arrays(bool, (8, 6)))
def test_error_overlap_matches_sets(failed):
    found = error_overlap(1.0 - failed, pd.Series(list("01234567")))

    sets = {n: set(np.flatnonzero(row)) for n, row in enumerate(failed) if row.sum() >= 2}
    for n, own in sets.items():
        alike = {m: len(own & other) / len(own | other) for m, other in sets.items() if m != n}
        if any(alike.values()):
            assert found["error_overlap"][n] == pytest.approx(max(alike.values()))
            assert alike[int(found["overlap_id"][n])] == max(alike.values())


def blocks(seen, tasks=None):
    panels = find_panels(seen, np.zeros(len(seen), int) if tasks is None else tasks)
    return {(len(panel.items), len(panel.models)) for panel in panels}


def test_a_run_that_stopped_half_way_does_not_split_the_panel():
    seen = np.ones((100, 4), bool)
    seen[50:, 3] = False

    assert (100, 3) in blocks(seen)


def test_scattered_errors_leave_one_panel():
    assert blocks(np.random.default_rng(7).random((300, 60)) > 0.04) == {(300, 60)}


def test_one_model_on_everything_does_not_hide_a_rich_panel():
    seen = np.zeros((5000, 11), bool)
    seen[:, 0] = seen[:100] = True

    assert blocks(seen) == {(5000, 1), (100, 11)}


def test_each_task_family_keeps_all_its_models():
    seen = np.ones((200, 24), bool)
    seen[:120, :3] = seen[120:, -1] = False

    assert blocks(seen, np.repeat([0, 1], [120, 80])) == {(200, 20), (120, 21), (80, 23)}


@given(arrays(bool, (12, 7)))
def test_panels_are_nearly_complete(seen):
    for panel in find_panels(seen, np.arange(12) % 2):
        assert seen[np.ix_(*panel)].mean(axis=1).min() >= 0.8


def test_a_weak_models_absence_makes_no_item_look_easy():
    complete = outcomes(np.random.default_rng(8), np.zeros(4000), models=5)
    scores = complete.copy()
    scores[:700, 0] = np.nan

    assert np.nanmean(scores[:700]) - complete[:700].mean() > 0.06
    assert fill_gaps(scores)[:700].mean() == pytest.approx(complete[:700].mean(), abs=0.02)


def test_signals_match_spearman_and_get_no_credit_for_marking_a_task():
    rng = np.random.default_rng(9)
    steps = rng.integers(1, 6, 200)
    items = frame(outcomes(rng, steps / 3).mean(axis=1), "easy").assign(s=steps, task_type="a")

    (found,) = predictive_signals(items, {"steps": "s"}, CONFIG)
    by_task = predictive_signals(items.assign(task_type=steps), {"steps": "s"}, CONFIG)

    assert found["correlation"] == pytest.approx(
        -stats.spearmanr(steps, items["rate"])[0], abs=1e-4
    )
    assert found["predicts_failure"]
    assert by_task == []


@pytest.mark.parametrize("seed", range(5))
def test_best_cuts_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    score = rng.integers(0, 8, 120).astype(float)
    rates = 1 - score / 10 + rng.normal(0, 0.2, 120)

    def scatter(cuts):
        groups = [rates[np.searchsorted(cuts, score) == level] for level in range(3)]
        return sum(len(g) * g.var() if len(g) >= 24 else np.inf for g in groups)

    assert best_cuts(score, rates, 3, 0.2) == list(min(combinations(range(7), 2), key=scatter))


def proposal(rng, difficulty_of, voters=tuple("abcdefghijkl")):
    score = rng.integers(0, 10, 300).astype(float)
    scores = outcomes(rng, difficulty_of(score) + rng.normal(0, 1, 300), len(voters))
    items = pd.DataFrame({"id": map(str, range(300)), "score": score, "family": range(300)})
    return propose_cuts(items, scores, voters, {"easy": 3, "medium": 6, "hard": None}, CONFIG)


def stepped(*cuts):
    return lambda score: 2.0 * np.searchsorted(cuts, score) - 2


def test_planted_cut_points_are_proposed_and_right_ones_left_alone():
    rng = np.random.default_rng(10)

    found = proposal(rng, stepped(1, 4))

    assert found["levels"] == {"easy": 1, "medium": 4, "hard": None}
    assert found["held_out_r2"]["proposed"] > found["held_out_r2"]["current"]
    assert proposal(rng, stepped(3, 6))["levels"] is None
    assert "hold out" in proposal(rng, stepped(1, 4), ["one"] * 6)["why"]


def test_scores_that_mean_nothing_seldom_get_cut_points():
    rng = np.random.default_rng(11)

    assert sum(proposal(rng, np.zeros_like)["levels"] is not None for _ in range(100)) <= 5
