import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstrata.api.results import compare_versions
from evalstrata.results.versions import PARTS, Steps, match_items, split_change
from release.helpers import next_version
from results.helpers import answers, frame, invoke, invoke_json, save, sums

SCORES = st.sampled_from([0, 1, 1 / 3, np.nan])
ITEMS = st.dictionaries(
    st.sampled_from("abcdefghij"),
    st.tuples(*map(st.sampled_from, ("xxy", "eh", "mc")), SCORES, SCORES, SCORES),
    min_size=1,
)


def columns(items):
    hashes, levels, tasks, *scores = zip(*items.values(), strict=True)
    labels = {"id": list(items), "question_hash": hashes, "level": levels, "task_type": tasks}
    return pa.table(labels), np.array(scores, float)


@given(ITEMS, ITEMS)
@pytest.mark.filterwarnings("error")
def test_the_parts_sum_to_the_change(old, new):
    (old_items, old_scores), (new_items, new_scores) = columns(old), columns(new)
    parts = split_change(match_items(old_items, new_items), Steps(*old_scores, new_scores[0]))
    if parts is not None:
        assert sum(parts.values()) == pytest.approx(
            np.nanmean(new_scores[0]) - np.nanmean(old_scores[0]), abs=1e-9
        )


def assert_only(part, size, record):
    expected = dict.fromkeys(PARTS, 0) | {part: size, "change": size}
    assert {name: record[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def not_hard(n):
    return n % 3 != 2


def test_a_better_model_lands_in_replies():
    before, after = answers("old", not_hard), answers("new", lambda n: True)
    record = compare_versions(frame(), frame(), after, before=before).loc[0]
    assert_only("replies", 1 / 3, record)
    assert (record["model"], record["verdict"]) == ("old to new", "better")


def test_more_hard_items_land_in_mix():
    new = frame(120).query("index < 60 or level == 'hard'")
    table = compare_versions(frame(), new, answers("m", not_hard, 120))
    assert_only("mix", 40 / 80 - 40 / 60, table.loc[0])


def test_items_swapped_within_strata_land_in_items():
    table = compare_versions(frame(), frame(72)[12:], answers("m", lambda n: n < 60, 72))
    assert_only("items", -12 / 60, table.loc[0])


def test_an_edited_question_is_an_item_swapped():
    new = frame()
    new.loc[0, "prompt"] = "How many wings has a stone?"
    before, after = answers("m", lambda n: True), answers("m", lambda n: n > 0)
    assert_only("items", -1 / 60, compare_versions(frame(), new, after, before=before).loc[0])


@pytest.mark.parametrize("with_verdicts", [False, True])
def test_corrected_keys_land_in_keys(with_verdicts):
    results, new = answers("m", not_hard), frame()
    if with_verdicts:
        results["correct"] = [int(not_hard(n)) for n in range(60)]
    new.loc[[2, 5, 8], "answer"] = "-1"
    assert_only("keys", 3 / 60, compare_versions(frame(), new, results).loc[0])


def test_another_scorer_lands_in_rules():
    results = answers("m", lambda n: True)
    results.loc[10:15, "answer"] += ".00"
    table = compare_versions(frame().assign(scorer="exact"), frame(), results)
    assert_only("rules", 6 / 60, table.loc[0])


def test_a_run_cut_short_lands_in_coverage():
    before = answers("m", lambda n: n < 30)
    assert_only(
        "coverage", 0.5, compare_versions(frame(), frame(), before[:30], before=before).loc[0]
    )


def test_relabelling_changes_nothing():
    table = compare_versions(frame(), frame().assign(level="hard"), answers("m", not_hard))
    assert_only("mix", 0, table.loc[0])


def test_one_bare_verdict_cannot_serve_two_keys():
    results = pd.DataFrame({"item_id": frame()["id"], "model": "m", "correct": 1})
    new = frame()
    new.loc[0, "answer"] = "99"
    assert compare_versions(frame(), new, results).loc[0, "shared"] == 59


def test_saved_results_explain_a_real_new_version(quiz):
    before = answers("m", not_hard)
    before.loc[2, "answer"] = "2.05"
    invoke(quiz.root, "score", save(quiz, before), "--release", "1.0.0", "--save")
    items = sums()
    items[5]["answer"] = "-1"
    next_version(quiz, "2.0.0", items).set(scoring={"scorers": {"number": {"tolerance": 0.1}}})
    quiz.build("freeze")
    after = before.copy()
    after.loc[[8, 11], "answer"] = ["8", "11"]

    save(quiz, after)
    (record,) = invoke_json(quiz.root, "compare", "results.csv", "--from", "1.0.0")["rows"]
    assert [round(60 * record[name], 6) for name in PARTS] == [2, 0, 0, 1, 1, 0]
    assert record["after"] == invoke_json(quiz.root, "score", "results.csv")[0]["score"]
