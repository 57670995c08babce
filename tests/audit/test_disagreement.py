"""Sources of disagreement, planted in simulated labels."""

import numpy as np
import pandas as pd
import pytest

from evalstrata.api.agreement import disagreement
from evalstrata.audit.disagreement import Names, explain
from evalstrata.stats.agreement import Ratings

NAMES = Names(["ann", "bo", "cy", "di"], list("wxyz"), ["art", "law", "math"])
DOMAIN = np.arange(300) % 3


def study(seed, slips=0.06):
    random = np.random.default_rng(seed)
    truth = random.choice(4, (300, 1), p=[0.4, 0.3, 0.2, 0.1])
    return random, np.where(random.random((300, 4)) < slips, random.integers(0, 4, (300, 4)), truth)


def findings(grid):
    item, annotator = np.nonzero(grid >= 0)
    return explain(Ratings(item, annotator, grid.ravel(), np.arange(4.0)), DOMAIN, NAMES)


def unclear(seed):
    random, grid = study(seed)
    return np.where(np.isin(grid, [1, 2]), random.integers(1, 3, grid.shape), grid)


def gap(seed):
    random, grid = study(seed)
    grid[DOMAIN == 1, 2] = random.integers(0, 4, 100)
    return grid


def diffuse(seed):
    return study(seed, slips=0.4)[1]


@pytest.mark.parametrize(
    ("plant", "cause"),
    [(unclear, "unclear_instructions"), (gap, "knowledge_gap"), (diffuse, "subjectivity")],
)
def test_each_planted_cause_is_named(plant, cause):
    assert sum(findings(plant(seed))[0].cause == cause for seed in range(100)) >= 90


def test_evidence_names_who_where_and_which_labels():
    (fact,) = findings(gap(0))[0].facts
    assert (fact["annotator"], fact["domain"], fact["n"]) == ("cy", "law", 100)
    grid = gap(0)[DOMAIN == 1]
    assert fact["rate"] == pytest.approx(np.mean(grid[:, [2]] != grid[:, [0, 1, 3]]), abs=1e-4)
    assert findings(unclear(0))[0].facts[0]["labels"] == ["x", "y"]


def test_one_persons_mix_up_is_not_blamed_on_the_instructions():
    _, grid = study(0)
    grid[:, 0] = np.array([1, 0, 2, 3])[grid[:, 0]]
    found = findings(grid)
    assert [each.cause for each in found] == ["knowledge_gap", "subjectivity"]
    assert {fact["annotator"] for fact in found[0].facts} == {"ann"}


def test_two_causes_at_once_share_out_every_disputed_item():
    grid = unclear(1)
    grid[DOMAIN == 1, 2] = gap(1)[DOMAIN == 1, 2]
    found = findings(grid)
    assert len({each.cause for each in found}) == 3
    disputed = np.flatnonzero(grid.min(axis=1) < grid.max(axis=1))
    assert sorted(np.concatenate([each.items for each in found])) == list(disputed)


def test_a_few_disputes_have_no_known_cause():
    assert [each.cause for each in findings(study(0, slips=0.004)[1])] == ["unknown"]
    assert findings(study(0, slips=0)[1]) == []


def test_two_annotators_show_where_a_gap_is_but_not_whose():
    frame = pd.DataFrame(gap(0)[:, 1:3], columns=["bo", "cy"])
    main = disagreement(frame.assign(domain=np.array(NAMES.domains)[DOMAIN])).iloc[0]
    assert main.cause == "knowledge_gap"
    assert main.evidence.startswith("Annotators differ") and "in law" in main.evidence


def test_two_confused_pairs_are_both_named():
    random, grid = study(2)
    main = findings(grid // 2 * 2 + random.integers(0, 2, grid.shape))[0]
    assert sorted(fact["labels"] for fact in main.facts) == [["w", "x"], ["y", "z"]]
