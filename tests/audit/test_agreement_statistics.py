"""The coefficients, against published figures and other libraries."""

from itertools import combinations

import krippendorff as reference
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from evalstrata.api.agreement import agreement, agreement_by_pair
from evalstrata.core.errors import InputError
from evalstrata.stats.agreement import Ratings, cohen, fleiss, krippendorff
from evalstrata.stats.agreement_bootstrap import Bootstrap

QUICK = Bootstrap(200, 1)
POSITIONS = np.array([0.0, 1, 2.5, 4, 9])


def ratings_of(grid, positions=POSITIONS):
    """Items by annotators, with -1 for no rating."""
    grid = np.array(grid)
    item, annotator = np.nonzero(grid >= 0)
    return Ratings(item, annotator, grid[item, annotator], positions)


def grids(lowest, most=5):
    def rows(width):
        row = st.lists(st.integers(lowest, 4), min_size=width, max_size=width)
        return st.lists(row, min_size=2, max_size=25).map(np.array)

    return st.integers(2, most).flatmap(rows)


def overall(frame, **options):
    return agreement(frame, **options).query("stratum == 'all'").set_index("statistic")


@given(grids(0, most=2), st.sampled_from(["none", "linear", "quadratic"]))
def test_cohen_matches_scikit_learn(grid, weights):
    assume(grid.min() < grid.max())
    expected = cohen_kappa_score(
        *grid.T, labels=range(5), weights=None if weights == "none" else weights
    )
    found = cohen(ratings_of(grid, np.arange(5.0)), weights, QUICK)
    assert found.value == pytest.approx(expected, abs=1e-9)


@given(grids(0))
def test_cohen_for_a_panel_averages_both_agreements_over_pairs(grid):
    assume(grid.min() < grid.max())
    pairs = list(combinations(grid.T, 2))
    seen = np.mean([np.mean(a == b) for a, b in pairs])
    chance = np.mean([np.mean(a[:, None] == b) for a, b in pairs])
    expected = (seen - chance) / (1 - chance)
    assert cohen(ratings_of(grid), "none", QUICK).value == pytest.approx(expected, abs=1e-9)


@given(grids(0))
def test_fleiss_matches_statsmodels(grid):
    assume(grid.min() < grid.max())
    expected = fleiss_kappa(aggregate_raters(grid)[0])
    assert fleiss(ratings_of(grid), QUICK).value == pytest.approx(expected, abs=1e-9)


@given(grids(-1), st.sampled_from(["nominal", "ordinal", "interval", "ratio"]))
def test_alpha_matches_the_krippendorff_package(grid, scale):
    paired = grid[(grid >= 0).sum(axis=1) > 1]
    assume(len(np.unique(paired[paired >= 0])) > 1)
    data = np.where(grid >= 0, POSITIONS[grid], np.nan).T
    expected = reference.alpha(data, value_domain=POSITIONS, level_of_measurement=scale)
    found = krippendorff(ratings_of(grid), scale, QUICK)
    assert found.value == pytest.approx(expected, abs=1e-9)
    low, high = found.interval
    assert found.n == 1 or low <= found.value <= high <= 1


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "interval", "ratio"])
def test_intervals_match_a_plain_bootstrap_over_the_krippendorff_package(scale):
    random = np.random.default_rng(3)
    truth = random.choice(5, (900, 1), p=[0.55, 0.2, 0.1, 0.1, 0.05])
    grid = np.where(random.random((900, 6)) < 0.7, truth, random.integers(0, 5, (900, 6)))
    grid[random.random(grid.shape) < 0.4] = -1
    counts = (grid[..., None] == np.arange(5)).sum(axis=1)
    plain = [
        reference.alpha(
            value_counts=counts[random.integers(0, 900, 900)],
            value_domain=POSITIONS,
            level_of_measurement=scale,
        )
        for _ in range(1000)
    ]
    found = krippendorff(ratings_of(grid), scale, Bootstrap(4000, 1))
    assert found.draws.std() == pytest.approx(np.std(plain), rel=0.08)
    assert found.interval == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=0.007)


@pytest.mark.parametrize(("items", "annotators", "truth"), [(30, 2, 0.8), (80, 3, 0.5)])
def test_intervals_cover_the_truth(items, annotators, truth):
    random, hits, trials = np.random.default_rng(5), 0, 1000
    for trial in range(trials):
        draws = random.choice(3, (items, annotators + 1), p=[0.5, 0.3, 0.2])
        # Two ratings both copy the first draw with chance `truth`, and are otherwise independent.
        grid = np.where(random.random((items, annotators)) < truth**0.5, draws[:, :1], draws[:, 1:])
        low, high = krippendorff(ratings_of(grid), "nominal", Bootstrap(500, trial)).interval
        hits += low <= truth <= high
    assert 0.93 <= hits / trials <= 0.97


def test_thousands_of_distinct_scores_get_an_interval():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 1)) + random.normal(size=(4000, 2))
    found = overall(pd.DataFrame(scores), annotators=[0, 1], scale="interval").loc["krippendorff"]
    # For normal scores alpha is their correlation, whose standard error is known.
    assert found.low < 0.5 < found.high
    assert found.high - found.low == pytest.approx(2 * 1.96 * 0.75 / 4000**0.5, rel=0.12)


def test_pandalm(shared):
    frame = pd.read_csv(shared / "data/pandalm/labels.csv")
    assert list(agreement_by_pair(frame).value) == [0.8520, 0.8789, 0.8617]
    assert overall(frame).value["fleiss"] == 0.8642


@pytest.mark.parametrize(
    ("scale", "alpha"), [("nominal", 0.4374), ("ordinal", 0.6598), ("interval", 0.7339)]
)
def test_convabuse(shared, scale, alpha):
    frame = pd.read_csv(shared / "data/convabuse/labels.csv").query("repeat == 0")
    frame = frame[["item_id", "annotator", "label"]]
    assert overall(frame, scale=scale).value["krippendorff"] == alpha


def test_textbook_examples(shared):
    folder = shared / "data/textbook_agreement"
    assert overall(pd.read_csv(folder / "fleiss1971_diagnoses.csv")).value["fleiss"] == 0.4302
    frame = pd.read_csv(folder / "krippendorff_4x12.csv")
    published = {"nominal": 0.743, "ordinal": 0.815, "interval": 0.849, "ratio": 0.797}
    for scale, alpha in published.items():
        assert overall(frame, scale=scale).value["krippendorff"] == pytest.approx(alpha, abs=5e-4)


def test_one_label_everywhere_is_undefined_with_full_raw_agreement():
    table = overall(pd.DataFrame({"ann": ["ok"] * 12, "bo": ["ok"] * 12}))
    assert table.value.isna().all()
    assert table.note.str.contains("same label").all()
    assert (table.raw_agreement == 1).all()


def test_one_stray_label_gives_kappa_zero_beside_high_raw_agreement():
    frame = pd.DataFrame({"ann": ["pass"] * 20, "bo": ["pass"] * 19 + ["fail"]})
    row = overall(frame).loc["cohen"]
    assert (row.value, row.raw_agreement) == (0, 0.95)
    assert row.high > 0.4


def test_perfect_agreement_on_few_items_is_not_certain():
    row = overall(pd.DataFrame({"ann": list("xy") * 6, "bo": list("xy") * 6})).loc["cohen"]
    assert row.value == row.high == 1
    assert 0.4 < row.low < 0.8


@pytest.mark.parametrize("blank", [None, "", "  ", np.nan])
def test_blank_is_not_a_label(blank):
    frame = pd.DataFrame([("x", "x", blank), ("y", blank, "y")], columns=list("abc"))
    assert overall(frame).value["krippendorff"] == 1


def test_weighted_kappa_follows_the_given_order_and_needs_one():
    frame = pd.DataFrame(
        {"ann": ["easy", "easy", "medium", "hard"], "bo": ["easy", "medium", "hard", "hard"]}
    )
    assert overall(frame, order=["easy", "medium", "hard"]).value["cohen"] == 0.5
    with pytest.raises(InputError, match="needs its full `order`"):
        agreement(frame, weights="linear")
    with pytest.raises(InputError, match=r"row 3.*'medium' is not in the scale"):
        agreement(frame, order=["easy", "hard"])


def test_an_unused_step_of_the_scale_keeps_its_place():
    first, second = list("aabdd"), list("abdda")
    expected = cohen_kappa_score(first, second, labels=list("abcd"), weights="linear")
    found = overall(pd.DataFrame({"ann": first, "bo": second}), order=list("abcd"))
    assert found.value["cohen"] == pytest.approx(expected, abs=1e-4)


def test_uneven_panels():
    rows = [("x", "x", "y"), ("y", "y", None), ("x", None, None)]
    table = overall(pd.DataFrame(rows, columns=list("abc")))
    assert table.n["krippendorff"] == 2
    assert table.value["krippendorff"] == round(reference.alpha([[0, 1], [0, 1], [1, np.nan]]), 4)
    assert (
        table.note["fleiss"] == "Uses the items with 3 ratings, and excludes 2 with another number."
    )


def test_results_ignore_row_order_and_follow_the_seed():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            name: random.integers(0, size, 3000)
            for name, size in (("item_id", 700), ("annotator", 9))
        }
    ).assign(label=random.integers(0, 30, 3000))
    with pytest.warns(UserWarning, match="repeated ratings"):
        first = agreement(frame, scale="ordinal")
        shuffled = agreement(frame.sample(frac=1, random_state=0), scale="ordinal")
        reseeded = agreement(frame, scale="ordinal", seed=2)
    pd.testing.assert_frame_equal(first, shuffled)
    assert not first.low.equals(reseeded.low)


def test_strata_from_a_frames_own_columns():
    frame = pd.DataFrame({"ann": list("xy") * 15, "bo": list("xy") * 10 + list("yx") * 5})
    by_name = agreement(frame.assign(tier=["low"] * 20 + ["top"] * 10), by="tier")
    by_score = agreement(frame.assign(seconds=range(30)), by="seconds")
    for table, values in (
        (by_name, {"low": 1, "top": -1}),
        (by_score, {"q1": 1, "q2": 1, "q3": -1}),
    ):
        rows = table.query("statistic == 'cohen' and stratum != 'all'")
        assert dict(zip(rows.stratum, rows.value, strict=True)) == values
