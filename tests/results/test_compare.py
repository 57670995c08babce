import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from evalstrata.api.results import compare
from evalstrata.core.errors import InputError
from results.helpers import answers, frame


def test_a_tie_that_rests_on_few_items_says_so():
    whole = [answers(model, lambda n: True) for model in "ab"]
    summary = compare(pd.concat([*whole, answers("c", lambda n: False, 2)]), frame()).attrs[
        "summary"
    ]

    assert summary[0] == "a, b, c share first place."
    assert summary[1].startswith("Results are incomplete for c.")


def test_a_pair_is_told_in_plain_words():
    results = pd.concat([answers("a", lambda n: n > 0), answers("b", lambda n: n % 3 != 2)])
    table = compare(results, frame(), by=["level", "language"])

    assert table.attrs["summary"] == [
        "a against b: better overall.",
        "By level: better on hard; no detectable difference on easy, medium.",
    ]
    hard = table.set_index("value").loc["hard"]
    assert hard["p"] == pytest.approx(binomtest(20, 20).pvalue)
    # Four tests: the one language is the whole set again.
    assert hard["p_adjusted"] == pytest.approx(4 * hard["p"])
    flipped = {item["id"]: item["score"] for item in table.attrs["flipped"]}
    assert flipped == {"q00": 0} | {f"q{n:02}": 1 for n in range(2, 60, 3)}


def test_the_order_of_models_sets_the_sign():
    results = pd.concat([answers("a", lambda n: True), answers("b", lambda n: n < 30)])
    overall = compare(results, frame(), models=["b", "a"]).loc[0]
    assert (overall["difference"], overall["verdict"]) == (-0.5, "worse")


def test_only_items_that_both_answered_are_paired():
    partial = answers("b", lambda n: True)
    results = pd.concat([answers("a", lambda n: n % 3 != 2), partial[partial.index % 3 != 2]])
    table = compare(results, frame(), by="level").set_index("value")
    assert table.loc["all", ["n", "items", "difference"]].tolist() == [40, 60, 0]
    assert table.loc["hard", "verdict"] == "no shared results"


def test_one_family_is_one_piece_of_evidence():
    results = pd.concat([answers("a", lambda n: True), answers("b", lambda n: n >= 20)])
    items = frame().assign(family=["twins"] * 20 + [None] * 40)
    assert compare(results, frame()).loc[0, "verdict"] == "better"
    assert compare(results, items).loc[0, "p"] == 1


def test_a_panel_is_ranked_with_ties():
    rights = {"top": 59, "close": 57, "middle": 30, "last": 3}
    results = pd.concat(answers(name, lambda n, k=k: n < k) for name, k in rights.items())
    failed = answers("down", bool).assign(error="timeout")
    table = compare(pd.concat([results, failed]), frame())

    assert table["model"].tolist() == [*rights, "down"]
    assert table[["rank", "worst_rank"]][:4].values.tolist() == [[1, 2], [1, 2], [3, 3], [4, 4]]
    assert np.isnan(table.loc[4, "rank"])
    assert table.attrs["summary"] == ["top, close share first place."]


def test_one_model_is_no_comparison():
    with pytest.raises(InputError, match="second model"):
        compare(answers("a", bool), frame())
