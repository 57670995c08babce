import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.api import results as api
from evalstrata.core.errors import InputError
from evalstrata.results.compact import draw_compact, estimate
from results.helpers import answers, frame, invoke, invoke_json, save


def pool(size):
    levels = [("easy", "hard")[n % 2] for n in range(size)]
    return pa.table(
        {"id": [f"i{n}" for n in range(size)], "level": levels, "task_type": ["t"] * size}
    )


def panel(random, items, models):
    ability, difficulty = random.normal(1, 1, models), random.normal(0, 2.5, (items, 1))
    return (random.logistic(size=(items, models)) < ability - difficulty).astype(float)


@given(st.integers(11, 80), st.integers(10, 80), st.integers(0, 4), st.floats(0, 1))
def test_a_draw_has_distinct_items_and_whole_weights_in_any_row_order(items, size, models, gaps):
    random, size = np.random.default_rng(items), min(size, items - 1)
    evidence = np.where(random.random((items, models)) < gaps, np.nan, panel(random, items, models))
    rows, weights = draw_compact(pool(items), evidence, size, 1)

    assert len(set(rows)) == size
    assert weights.sum() == pytest.approx(1)
    assert weights.min() * items > 0.99
    backwards = draw_compact(pool(items)[::-1], evidence[::-1], size, 1).rows
    assert (items - 1 - backwards).tolist() == rows.tolist()


@pytest.mark.parametrize(("models", "most"), [(0, 1.2), (12, 0.7)])
def test_estimates_are_covered_and_evidence_brings_them_closer(models, most):
    random, errors, chance, covered = np.random.default_rng(3), [], [], []
    for seed in range(25):
        scores = panel(random, 1000, models + 20)
        rows, weights = draw_compact(pool(1000), scores[:, :models], 100, seed)
        for own in scores[:, models:].T:
            found = estimate(own[rows], weights, 1000)
            errors.append((found.value - own.mean()) ** 2)
            chance.append(own.var() / 100 * 0.9)
            covered.append(found.low <= own.mean() <= found.high)
    assert np.mean(covered) >= 0.93
    assert np.mean(errors) <= most * np.mean(chance)


def test_unscored_items_widen_the_interval_by_their_weight():
    weights, scores = np.full(100, 0.01), np.where(np.arange(100) < 70, 1, np.nan)
    found = estimate(scores, weights, 5000)
    assert found.value == pytest.approx(1)
    assert 0.6 < found.low < 0.7


def test_a_compact_file_is_scored_anywhere(quiz, tmp_path):
    pilots = save(quiz, *(answers(f"p{k}", lambda n, k=k: n < k) for k in (20, 30, 40)))
    invoke(quiz.root, "pilot", "import", pilots)
    assert "pilot evidence (3 models on 60" in invoke(quiz.root, "compact", "--size", 20).stdout
    path = quiz.root / "data/compact/20-17.jsonl"
    lines = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    assert all(line["level"] == quiz.by_id("freeze")[line["id"]]["level"] for line in lines)

    results = save(quiz, answers("new", lambda n: n < 35))
    (found,) = invoke_json(tmp_path, "score", results, "--compact", path)
    expected = sum(line["weight"] for line in lines if int(line["answer"]) < 35)
    assert (found["n"], found["score"]) == (20, pytest.approx(expected))
    assert found["low"] < 35 / 60 < found["high"]

    path.write_text("".join(json.dumps(line) + "\n" for line in lines[1:]))
    with pytest.raises(InputError, match="not a whole compact set"):
        invoke(tmp_path, "score", results, "--compact", path)


def test_without_evidence_the_draw_follows_the_levels():
    small = api.compact(frame(), size=12)
    assert small["level"].value_counts().tolist() == [4, 4, 4]
    assert "no pilot evidence" in small.attrs["summary"][0]
    found = api.estimate(answers("m", lambda n: n % 3 == 0), small.sort_values("id"))
    assert found.loc[0, "score"] == pytest.approx(1 / 3)
