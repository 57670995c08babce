import numpy as np
import pytest

from calibration.panel_support import answer, graded_items, item, names, simulated_answers
from evalstrata.commands.decide import Request, decide_one

MODELS = names(12)
OPTIONS = {"choices": ["oak", "elm", "ash", "fir"], "answer": "A"}


def queue(workspace, items, rows=(), **how):
    workspace.source("s", items).set(sample={"size": "all"})
    if rows:
        answer(workspace, rows, **how)
    return {name[2:]: row for name, row in workspace.build("audit").by_id("audit").items()}


def said(name, replies):
    return [(name, model, reply) for model, reply in zip(MODELS, replies, strict=True)]


def test_each_planted_fault_is_named_and_outranks_hard_items(workspace):
    sound = graded_items(30)
    planted = {
        "wrong": (item("wrong"), ["31", "32"] + ["9"] * 10, "wrong_key"),
        "split": (item("split"), ["7", "9"] * 6, "ambiguous"),
        "rounded": (item("rounded"), ["7.04"] * 12, "scorer_fault"),
        "unread": (item("unread"), ["it depends"] * 12, "scorer_fault"),
        "dated": (
            item("dated", prompt="How many members does the council currently have?"),
            ["9"] * 12,
            "possibly_stale",
        ),
    }
    rows = simulated_answers(sound, MODELS)
    rows += [row for name, (_, replies, _) in planted.items() for row in said(name, replies)]

    found = queue(workspace, sound + [each for each, _, _ in planted.values()], rows)

    assert {name: found[name]["finding"] for name in planted} == {
        name: finding for name, (_, _, finding) in planted.items()
    }
    hardest = max(found[each["id"]]["suspicion"] for each in sound)
    assert min(found[name]["suspicion"] for name in planted) > hardest
    assert "83% of 12 independent models answer “9”; the key is “7”" in found["wrong"]["evidence"]


def test_strong_models_dissent_counts_for_more_than_weak_ones(workspace):
    sound = graded_items(30)
    rows = simulated_answers(sound, MODELS)
    rows += said("weak", ["9"] * 5 + ["7"] * 7) + said("strong", ["7"] * 7 + ["9"] * 5)

    found = queue(workspace, [*sound, item("weak"), item("strong")], rows)

    assert found["strong"]["suspicion"] > 2 * found["weak"]["suspicion"]


def test_a_family_counts_once(workspace):
    sound = graded_items(10)
    rows = simulated_answers(sound, MODELS) + said("q", ["9"] * 10 + ["7"] * 2)
    apart = queue(workspace, [*sound, item("q")], rows)["q"]

    workspace.set(calibrate={"model_families": {"clan": ["m0*"]}})
    together = queue(workspace, [*sound, item("q")])["q"]

    assert apart["suspicion"] >= 0.5 > together["suspicion"]


def test_planted_wrong_keys_lead_among_multiple_choice_items(workspace):
    rng = np.random.default_rng(0)
    items = [item(f"q{n}", **OPTIONS) for n in range(300)]
    rows = []
    for n, each in enumerate(items):
        truth, difficulty = "B" if n < 12 else "A", rng.normal(-1, 1.2)
        lures = [letter for letter in "ABCD" if letter != truth]
        finds = rng.logistic(size=12) < np.linspace(-1.5, 1.5, 12) - difficulty
        rows += said(each["id"], np.where(finds, truth, rng.choice(lures, 12, p=[0.6, 0.3, 0.1])))

    found = queue(workspace, items, rows)

    top = sorted(found, key=lambda name: -found[name]["suspicion"])[:12]
    assert sum(int(name[1:]) < 12 for name in top) >= 9


def test_a_harness_that_rejects_the_key_is_a_scorer_fault(workspace):
    rows = [(*row, 0) for row in said("q", ["7.0"] * 12)]

    found = queue(workspace, [item("q")], rows, header=("item_id", "model", "answer", "correct"))

    assert found["q"]["finding"] == "scorer_fault"


TEXTS = [
    ({"prompt": "In the figure below, how long is side AB?"}, "picture"),
    ({"prompt": "如图，求三角形的面积。"}, "picture"),
    ({"prompt": "According to the passage, how many ships sank?"}, "passage"),
    ({"prompt": "Using your result from the previous question, find the speed."}, "another"),
    ({"prompt": "How much is 3 \ufffd 4?"}, "garbled"),
    ({**OPTIONS, "choices": ["1/2", "4-Mar", "2/3"]}, "garbled"),
    ({**OPTIONS, "choices": ["oak", "elm", "oak"]}, "Two options"),
    ({"prompt": "According to the passage, how many sank?", "context": "Seven sank."}, None),
    ({"prompt": "In the figure below, find x. [asy]draw((0,0)--(7,0));[/asy]"}, None),
    ({"prompt": "Tom read 3 pages of the textbook in class. Figure out how many are left."}, None),
    ({"prompt": "例如图书馆有七本书，共有几本？"}, None),
    ({**OPTIONS, "choices": ["Co", "CO"]}, None),
]


def test_faults_in_the_text_need_no_evidence(workspace):
    found = queue(workspace, [item(f"q{n}", **fields) for n, (fields, _) in enumerate(TEXTS)])

    for n, (fields, expected) in enumerate(TEXTS):
        evidence = found[f"q{n}"]["evidence"]
        assert expected in evidence if expected else evidence is None, fields


@pytest.mark.parametrize("action", ["keep", "drop"])
def test_a_conflict_is_queued_until_it_is_decided(workspace, action):
    items = [item("a"), {**item("a"), "id": "b", "answer": "8"}, item("c")]
    found = queue(workspace, items)
    assert [found[name]["finding"] for name in "abc"] == ["wrong_key", "wrong_key", None]
    assert "s/b" in found["a"]["evidence"]

    decide_one(workspace.project, "a", Request(action, "Checked."))

    assert [row["finding"] for row in queue(workspace, items).values()] == [None, "wrong_key", None]


def test_a_duplicates_evidence_queues_the_item_that_is_kept(workspace):
    found = queue(workspace, [item("a"), {**item("a"), "id": "b"}], said("b", ["9"] * 12))

    assert (found["a"]["finding"], found["b"]["finding"]) == ("wrong_key", None)
    assert found["a"]["evidence"].startswith("On its duplicate s/b")
