import json

import pandas as pd
import pytest

import evalstrata

LEAK = "Which river runs past the old salt mill on the northern edge of the marsh?"


def question(name, prompt, answer="oak", **fields):
    return {"id": name, "prompt": prompt, "answer": answer, **fields}


def test_every_kind_of_unfit_item_is_left_out_with_its_reason(workspace):
    items = [
        question("a", "Which tree bears acorns?"),
        question("b", "Which tree bears acorns?"),
        question("c", "Which tree gives us cork?"),
        question("d", "Which tree gives us cork?", "elm"),
        question("e", LEAK),
        question("f", "Which tree stands tallest in the yard?", valid_until="2027-01-01"),
        question("g", "What wood is the hall door made of?", valid_until="2027-01-02"),
        question("h", "Name the timber used for wine barrels."),
    ]
    workspace.write("data/corpora/web.jsonl", json.dumps({"text": f"Quiz night. {LEAK} Go!"}))
    workspace.source("s", items).build("calibrate")
    workspace.cli("decide", "h", "drop", "--reason", "Several answers are right.")
    workspace.build("sample")
    reasons = {name[2:]: row["reason"] for name, row in workspace.by_id("sample").items()}
    assert reasons == {
        "a": "drawn",
        "b": "duplicate",
        "c": "conflict",
        "d": "conflict",
        "e": "leaked",
        "f": "expired",
        "g": "drawn",
        "h": "dropped",
    }
    assert "duplicate of s/a" in workspace.cli("why", "b").stdout
    assert "data/corpora/web.jsonl" in workspace.cli("why", "e").stdout
    assert json.loads(workspace.cli("why", "s/h", "--json").stdout)["draft"] is None
    assert "no item 'z'" in workspace.cli("why", "z", ok=False).stderr


def test_an_unmapped_field_can_be_balanced(workspace):
    items = [question(n, f"Say {n}.", n, grade="low" if n < 16 else "high") for n in range(20)]
    workspace.source("s", items).set(sample={"size": 8, "balance": {"grade": "equal"}})
    margins = workspace.build("sample").manifest("sample")["margins"]
    assert margins == {"unrated": {"grade": {"high": 4, "low": 4}}}


def test_a_frame_is_drawn_whole_and_a_shortfall_is_not_silent():
    frame = pd.DataFrame({"id": range(12), "level": ["easy"] * 11 + ["hard"], "note": "kept"})
    with pytest.raises(evalstrata.InputError, match="hard: wanted 3, got 1"):
        evalstrata.sample(frame, size=6, levels="equal")
    drawn = evalstrata.sample(frame, size=6, levels="equal", nearest=True, keep=[4])
    assert (len(drawn), set(drawn["note"])) == (4, {"kept"})
    assert {4, 11} <= set(drawn["id"])
    with pytest.raises(evalstrata.InputError, match="id of its own"):
        evalstrata.sample(pd.concat([frame, frame]), size=2)
