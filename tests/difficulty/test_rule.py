import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from evalstrata.core.config.difficulty import DifficultyConfig
from evalstrata.core.errors import InputError
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.difficulty.propose import propose_levels
from evalstrata.difficulty.rule import tag_items

BLANK = {"id": "s/1", "file": "s.jsonl", "row": 7, "prompt": "Name a tree.", "answer": "oak"}
BLANK |= {"task_type": "qa", "tags": [], "skills": [], "extra": {}, "difficulty_signals": {}}


def tagged(*items, labelled=None, **config):
    table = pa.Table.from_pylist([BLANK | item for item in items], ITEM_SCHEMA)
    rows = tag_items(table, DifficultyConfig(**config), labelled).to_pylist()
    return rows if len(rows) > 1 else rows[0]


def declared(**signals):
    return {"difficulty_signals": {name: str(value) for name, value in signals.items()}}


COUNT = st.integers(0, 9)


@given(
    st.lists(st.tuples(COUNT, COUNT, COUNT, st.sampled_from(["JSON", "table", "text"])), min_size=2)
)
def test_the_default_rule_is_the_documented_sum(cases):
    rows = tagged(
        *(
            declared(reasoning_steps=s, hard_constraints=c, distractor_count=d, output_format=form)
            for s, c, d, form in cases
        )
    )
    for (steps, constraints, distractors, form), row in zip(cases, rows, strict=True):
        score = min(steps, 4) + min(constraints, 3) + min(distractors, 2) + (form != "text")
        level = "easy" if score <= 3 else "medium" if score <= 6 else "hard"
        assert (row["score"], row["level"]) == (score, level)


def test_length_alone_leaves_an_item_unrated():
    signals = {"input_length": {"bands": {5: 9}}, "reasoning_steps": {}}
    long = {"prompt": "word " * 50}
    alone, with_steps = tagged(long, long | declared(reasoning_steps=1), signals=signals)
    assert (alone["level"], alone["score"], alone["input_length"]) == ("unrated", None, 50)
    assert with_steps["score"] == 10


def test_a_chinese_question_is_not_one_word():
    assert tagged({"prompt": "山" * 90})["length"] == 90


def test_bands_and_four_levels():
    signals = {"hops": {"bands": {1: 1, 2: 2, 4: 3}}}
    levels = {"expert": None, "trivial": 0, "easy": 1, "hard": 2}
    rows = tagged(*(declared(hops=n) for n in range(6)), signals=signals, levels=levels)
    assert [row["level"] for row in rows] == ["trivial", "easy", "hard", "hard", "expert", "expert"]


def test_a_task_family_has_its_own_rule_and_rows_keep_their_order():
    rules = {"code": {"signals": {"calls": {"weight": 2}}, "levels": {"easy": 2, "hard": None}}}
    both = declared(reasoning_steps=2, calls=2)
    rows = tagged(both | {"task_type": "code"}, both, both | {"task_type": "code"}, rules=rules)
    assert [(row["rule"], row["score"], row["level"]) for row in rows] == [
        ("code", 4, "hard"),
        ("common", 2, "easy"),
        ("code", 4, "hard"),
    ]


def test_declared_beats_derived_beats_model_labelled():
    solved = {"solution": "2 + 2 = 4\n4 * 2 = 8\n#### 8"}
    labelled = {"reasoning_steps": pa.array(["4"] * 3)}
    rows = tagged(solved | declared(reasoning_steps=0), solved, {}, labelled=labelled)
    assert [(row["reasoning_steps"], row["reasoning_steps_origin"]) for row in rows] == [
        (0, "declared"),
        (2, "derived"),
        (4, "model"),
    ]


def test_signals_come_from_unmapped_fields_lists_and_truths():
    signals = {"tool_count": {"derive": "entries", "field": "tools"}, "cross_passage": {}}
    signals |= {"year": {"field": "grade"}, "hard_constraints": {}}
    item = {"extra": {"tools": "search; clock", "cross_passage": "TRUE", "grade": "3"}}
    row = tagged(item | declared(hard_constraints='["a", "b"]'), signals=signals)
    assert dict(row["signals"]) == {
        "tool_count": "2",
        "cross_passage": "1",
        "year": "3",
        "hard_constraints": "2",
    }


def test_weights_do_not_drift_over_a_cut_point():
    signals = {"a": {"weight": 0.1}, "b": {"weight": 0.2}}
    row = tagged(declared(a=1, b=1), signals=signals, levels={"easy": 0.3, "hard": None})
    assert row["level"] == "easy"


@pytest.mark.parametrize("value", ["many", "-1", "nan"])
def test_a_bad_signal_names_its_row(value):
    with pytest.raises(InputError, match=r"s\.jsonl, row 7, field 'reasoning_steps'"):
        tagged(declared(reasoning_steps=value))


@pytest.mark.parametrize(
    ("item", "tags"),
    [
        ({"answer": None}, ["open_ended"]),
        ({"prompt": "请把这句话翻译成英文。"}, ["cross_lingual"]),
        ({"prompt": "Who left first?", "context": "甲比乙先离开会场。"}, ["cross_lingual"]),
        ({"prompt": "这段代码输出什么？", "context": "print(sum(range(4)))"}, []),
        ({"extra": {"tools": '["clock"]'}, "tags": ["needs_tools", "x"]}, ["needs_tools", "x"]),
    ],
)
def test_kinds_of_item_get_tags_and_no_points(item, tags):
    row = tagged(item)
    assert (row["tags"], row["level"]) == (tags, "unrated")


@pytest.mark.parametrize(
    "config",
    [
        {"levels": {"easy": 3, "hard": 6}},
        {"levels": {"unrated": 3, "hard": None}},
        {"signals": {"score": {}}},
        {"signals": {"a": {"cap": 1, "bands": {1: 1}}}},
        {"rules": {"qa": {"levels": {"hard": 1, "easy": None}}}},
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(config):
    with pytest.raises(ValidationError):
        DifficultyConfig(**config)


@pytest.mark.parametrize(
    ("scores", "levels"),
    [
        ([1, 5, 8], {"easy": 3, "medium": 6, "hard": None}),
        ([2, 2, 3, 3, 4, 4, None], {"easy": 2, "medium": 3, "hard": None}),
        ([1, 1, 2], {"easy": 1, "hard": None}),
        ([None], {"easy": 3, "medium": 6, "hard": None}),
    ],
)
def test_proposed_levels_are_all_populated(scores, levels):
    assert propose_levels(pa.array(scores, pa.float64()), DifficultyConfig()) == levels


@pytest.mark.parametrize(("form", "score"), [("表格", 1), ("Markdown table", 1), ("csv", 0)])
def test_a_format_scores_under_its_other_names(form, score):
    assert tagged(declared(output_format=form))["score"] == score


def test_length_under_another_name_rates_nothing():
    assert tagged({}, signals={"size": {"field": "length"}})["level"] == "unrated"
