import csv
import gzip
import json
import shutil

import pandas as pd
import pytest

from calibration.panel_support import answer, graded_items, item, names, simulated_answers
from evalstrata.commands.pilot_import import import_results
from evalstrata.core.errors import InputError
from evalstrata.evidence.runs import Reading

MODELS = names(12)


def calibrated(workspace, extra=(), answers=()):
    """Sixty sound items in three levels, and some of the test's own."""
    items = graded_items()
    workspace.source("s", [*items, *extra])
    answer(workspace, [*simulated_answers(items, MODELS), *answers]).build("calibrate")
    return workspace.by_id("calibrate"), workspace.manifest("calibrate")


def replies(name, given):
    return [(name, model, reply) for model, reply in zip(MODELS, given, strict=False)]


def records(workspace):
    return {row["id"]: row for row in workspace.rows("calibrate", "boundaries")}


def test_no_evidence_is_unknown(workspace):
    workspace.source("s", graded_items(2)).build("calibrate")

    assert {(row["pass_rate"], row["n_models"]) for row in workspace.rows("calibrate")} == {
        (None, 0)
    }
    assert workspace.manifest("calibrate")["separation"]["verdict"] == "too_thin"
    assert (
        workspace.rows("calibrate", "responses") == workspace.rows("calibrate", "boundaries") == []
    )


def test_pass_rates_are_those_of_the_results(workspace):
    rows, manifest = calibrated(workspace, [item("unpiloted", language="zh")])

    given = pd.DataFrame(simulated_answers(graded_items(), MODELS), columns=["id", "model", "said"])
    passed = given["said"] == "7"
    for name, rate in passed.groupby(given["id"]).mean().items():
        assert rows[f"s/{name}"]["pass_rate"] == pytest.approx(rate, abs=1e-6)
        assert rows[f"s/{name}"]["irt_difficulty"] is not None
    for level in manifest["levels"]:
        expected = passed[given["id"].str.startswith(level["level"])].mean()
        assert level["low"] < level["pass_rate"] == pytest.approx(expected, abs=1e-4)
    assert manifest["separation"]["verdict"] == "separate"
    assert {stratum["language"] for stratum in manifest["piloted_strata"]} == {"en"}
    assert set(records(workspace)) == set(rows) - {"s/unpiloted"}


def test_flags_and_their_boundary_records(workspace):
    extra = [item("bad_key"), item("bad_hard_key", "hard"), item("tough"), item("gift", "hard")]
    answers = [
        *replies("bad_key", ["9"] * 12),
        *replies("bad_hard_key", ["9"] * 12),
        *replies("tough", [*map(str, range(20, 30)), "7", "7"]),
        *replies("gift", ["7"] * 12),
    ]

    rows, _ = calibrated(workspace, extra, answers)

    for name in ("s/bad_key", "s/bad_hard_key"):
        assert (rows[name]["flags"], rows[name]["irt_difficulty"]) == (
            ["suspected_wrong_key"],
            None,
        )
        assert records(workspace)[name]["suggestion"] == "check_key"
    assert (rows["s/bad_key"]["level"], rows["s/bad_key"]["answer"]) == ("easy", "7")
    assert rows["s/tough"]["flags"] == ["easy_but_often_failed"]
    assert rows["s/gift"]["flags"] == ["hard_but_not_discriminating"]
    gift = records(workspace)["s/gift"]
    assert (gift["suggestion"], gift["suggested_level"]) == ("move", "easy")
    assert gift["pressure"] == "reasoning_steps 4 (+4); hard_constraints 3 (+3); score 7"
    assert gift["shortcuts"] == "the weakest models pass it"
    assert "hard math/en from 22 to 21" in gift["mix_effect"]
    assert records(workspace)["s/bad_key"]["errors"] == "9 ×12"


@pytest.mark.parametrize(
    ("given", "families", "flagged"),
    [
        (["9", "9", "9"], {}, True),
        (["9", "9"], {}, False),
        (["9", "9", "9", "9", "7"], {}, False),
        (["9", "9.0", "The answer is 9", "9", "9", "7"], {}, True),
        (["9", "9", "9"], {"twins": ["m00", "M01"]}, False),
        (["9"] * 10 + ["7", "9"], {"clan": ["m0*"]}, False),
        (["7"] * 10 + ["9", "9"], {"clan": ["m0*"]}, False),
    ],
)
def test_consensus_needs_three_independent_models_and_over_80_percent(
    workspace, given, families, flagged
):
    workspace.source("s", [item("q")]).set(calibrate={"model_families": families})
    answer(workspace, replies("q", given)).build("calibrate")

    assert ("suspected_wrong_key" in workspace.rows("calibrate")[0]["flags"]) == flagged


def test_repeats_are_one_model(workspace):
    workspace.source("s", [item("q")])
    rows = [("q", "a", "9", repeat) for repeat in range(9)] + [("q", "b", "7", 0)]
    answer(workspace, rows, ("item_id", "model", "answer", "repeat")).build("calibrate")

    (row,) = workspace.rows("calibrate")
    assert (row["pass_rate"], row["n_models"], row["flags"]) == (0.5, 2, [])


def test_a_model_in_two_families_is_refused(workspace):
    workspace.source("s", [item("q")]).set(calibrate={"model_families": {"a": ["m*"], "b": ["*0"]}})

    with pytest.raises(InputError, match="m00 is in several families"):
        answer(workspace, replies("q", ["7"])).build("calibrate")


@pytest.mark.parametrize(("as_failed", "rate"), [(False, 1.0), (True, 0.5)])
def test_errors_are_never_difficulty_and_unparsed_replies_only_on_request(
    workspace, as_failed, rate
):
    workspace.source("s", [item("q"), item("lost")]).set(
        calibrate={"unparsed_as_failed": as_failed}
    )
    rows = [("q", "a", "7", ""), ("q", "b", "no idea", ""), ("q", "c", "", "timeout")]
    rows.append(("lost", "a", "", "timeout"))
    answer(workspace, rows, ("item_id", "model", "answer", "error")).build("calibrate")

    found, manifest = workspace.by_id("calibrate"), workspace.manifest("calibrate")
    assert (found["s/q"]["pass_rate"], found["s/lost"]["pass_rate"]) == (rate, None)
    assert manifest["counts"]["responses"] == {"correct": 1, "wrong": 0, "unparsed": 1, "error": 2}
    unparsed = {entry["model"]: entry["unparsed_rate"] for entry in manifest["outcomes"]}
    assert unparsed == {"a": 0, "b": 1, "c": None}


def test_verdict_differences_are_counted_and_no_text_is_kept(workspace):
    workspace.source("s", [item("q", answer="424242")])
    rows = [("q", model, "424,242", 0) for model in "abc"] + [("q", "d", "171717", 0)]
    answer(workspace, rows, ("item_id", "model", "answer", "correct")).build("calibrate")

    manifest = workspace.manifest("calibrate")
    assert manifest["verdict_differences"]["kinds"] == [
        {"imported": "wrong", "ours": "correct", "n": 3}
    ]
    assert manifest["counts"]["flags"]["suspected_wrong_key"] == 0
    assert not any(text in json.dumps(manifest) for text in ("424242", "171717"))


def test_levels_are_never_compared_across_panels(workspace):
    easy, hard = [item(f"e{n}") for n in range(30)], [item(f"h{n}", "hard") for n in range(30)]
    rows = simulated_answers(easy, names(4, "big")) + simulated_answers(hard, names(4, "small"))
    answer(workspace.source("s", easy + hard), rows).build("calibrate")

    comparisons = workspace.manifest("calibrate")["comparisons"]
    assert [each["separation"]["verdict"] for each in comparisons] == ["too_thin"] * 2


def test_duplicates_count_once_and_can_stand_in(workspace):
    extra = [{**item("easy0"), "id": "twin"}, item("a"), {**item("a"), "id": "z"}]
    answers = replies("twin", ["7"] * 12) + replies("z", ["7"] * 12)

    rows, manifest = calibrated(workspace, extra, answers)

    assert [level["n"] for level in manifest["levels"]] == [21, 20, 20]
    assert rows["s/twin"]["pass_rate"] == 1


def test_cut_points_are_proposed_and_never_applied(workspace):
    items = graded_items(40)
    workspace.source("s", items).set(difficulty={"levels": {"easy": 5, "hard": None}})
    rows = simulated_answers(items, MODELS, difficulty={"easy": -2, "medium": 1, "hard": 1})
    answer(workspace, rows).build("calibrate")

    (comparison,) = workspace.manifest("calibrate")["comparisons"]
    assert comparison["cut_points"]["param"] == "difficulty.levels"
    assert comparison["cut_points"]["levels"] == {"easy": 1, "hard": None}
    assert workspace.by_id("calibrate")["s/medium0"]["level"] == "easy"


def test_row_order_changes_nothing(workspace):
    items = graded_items()
    rows = simulated_answers(items, MODELS)[:-5]
    found = []
    for step in (1, -1):
        shutil.rmtree(workspace.project.evidence, ignore_errors=True)
        answer(workspace.source("s", items[::step]), rows[::step], name="run").build("calibrate")
        found.append(workspace.manifest("calibrate"))

    assert found[0]["comparisons"] == found[1]["comparisons"]
    assert found[0]["outputs"] == found[1]["outputs"]


def test_gsm8k_levels_separate_in_its_own_panel(workspace, shared):
    folder = shared / "data/gsm8k"
    items = [json.loads(line) for line in (folder / "test_with_ids.jsonl").open(encoding="utf-8")]
    key = {"from": "answer", "pattern": "#### (.*)"}
    fields = {"prompt": "question", "solution": "answer", "answer": key}
    workspace.source("gsm", items, fields=fields, set={"task_type": "math"})
    workspace.set(difficulty={"levels": {"easy": 2, "medium": 3, "hard": None}})
    other = graded_items(task_type="code")
    answer(workspace.source("other", other), simulated_answers(other, MODELS))
    import_results(workspace.project, [folder / "results.csv.gz"], Reading(), facts={})

    manifest = workspace.build("calibrate").manifest("calibrate")

    (math,) = (each for each in manifest["comparisons"] if each["task_type"] == "math")
    tagged = workspace.by_id("tag")
    with gzip.open(folder / "results.csv.gz", "rt", encoding="utf-8", newline="") as file:
        results = pd.DataFrame(csv.DictReader(file))
    level = results["item_id"].map(lambda name: tagged[f"gsm/{name}"]["level"])
    expected = (results["correct"] == "1").groupby(level).mean().to_dict()
    assert {each["level"]: each["pass_rate"] for each in math["levels"]} == pytest.approx(
        expected, abs=0.005
    )
    assert math["separation"]["verdict"] == "separate"
