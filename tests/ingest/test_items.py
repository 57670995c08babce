"""From rows to items: mapping, validation and ids."""

import hashlib
import json
import random
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstrata.api.items import as_items
from evalstrata.core.errors import InputError
from evalstrata.core.hashes import question_hashes
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.ingest.language import detect_languages
from evalstrata.ingest.lists import bracketed_lists, lettered_options
from evalstrata.stages.ingest import current_items

FINE = {"prompt": "Fine?", "answer": "yes"}
FOUR = ["w", "x", "y", "z"]


def lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def one(**item):
    options = {name: item.pop(name) for name in ("answer_is", "options_in_prompt") if name in item}
    return as_items(pd.DataFrame([{"prompt": "Which?", **item}]), **options).to_pylist()[0]


def column(items, name):
    return [item[name] for item in items]


def test_an_item_in_our_own_shape_needs_no_mapping(ingest, workspace):
    item = {"prompt": "请排序。", "context": "c", "answer": {"先": [1]}, "solution": "s"}
    item |= {"task_type": "规划", "skills": ["约束满足"], "domain": "d", "tags": ["needs_tools"]}
    item |= {"id": "p-1", "valid_until": "2028-01-01", "difficulty_signals": {"reasoning_steps": 3}}
    (found,), _ = ingest("a.jsonl", lines(item | {"note": {"by": None}}), license="MIT")
    assert {name: found[name] for name in item} == item | {
        "id": "s/p-1",
        "answer": '{"先": [1]}',
        "difficulty_signals": [("reasoning_steps", "3")],
    }
    assert (found["scorer"], found["language"], found["license"]) == ("json", "zh", "MIT")
    assert (found["file"], found["extra"]) == ("data/sources/a.jsonl", [("note", '{"by": null}')])
    assert workspace.project.table("ingest").schema.equals(ITEM_SCHEMA)
    assert "请排序" not in json.dumps(workspace.manifest("ingest"), ensure_ascii=False)


def test_cells_stay_as_written(ingest):
    big = "900719925474099312345"
    text = f"id,prompt,answer\n{big},a,0042\n2,b,2.50\n3,c,2031-03-09\n"
    items, _ = ingest("a.csv", text)
    assert column(items, "answer") == ["0042", "2.50", "2031-03-09"]
    assert items[0]["id"] == f"s/{big}"
    (item,), _ = ingest("a.jsonl", f'{{"id": {big}, "prompt": "a", "answer": 2.50}}')
    assert (item["id"], item["answer"]) == (f"s/{big}", "2.50")
    text = "\ufeffquestion,A,B,C,answer\nq,None,NA,null,B\n"
    (item,), _ = ingest("a.csv", text, fields={"prompt": "question", "choices": ["A", "B", "C"]})
    assert item["choices"] == ["None", "NA", "null"]


def test_keys_of_mixed_types_all_load(ingest):
    keys = [7, "seven", 0, False]
    items, _ = ingest("a.jsonl", lines(*({"prompt": f"q{key}", "answer": key} for key in keys)))
    assert column(items, "answer") == ["7", "seven", "0", "false"]
    assert column(items, "scorer") == ["number", "exact", "number", "exact"]


def test_a_key_that_excel_made_a_date_is_flagged(ingest, workbook):
    rows = [["prompt", "answer"], ["a", date(2027, 3, 8)], ["b", "3/8"], ["c", "#DIV/0!"]]
    items, _ = ingest("a.xlsx", workbook(s=rows))
    assert column(items, "flags") == [["date_typed_answer"], [], ["spreadsheet_error"]]


def test_a_key_that_reads_two_ways_must_be_declared(ingest):
    text = lines({"prompt": "q", "choices": [5, 1, 2, 3], "answer": 2})
    with pytest.raises(InputError, match=r"a\.jsonl, row 1: .*answer_is"):
        ingest("a.jsonl", text)
    for way, letter in {"index0": "C", "index1": "B", "text": "C"}.items():
        assert ingest("a.jsonl", text, answer_is=way)[0][0]["answer"] == letter


@pytest.mark.parametrize(
    ("keys", "letters"), [([0, 1, 3], "ABD"), ([1, 2, 4], "ABD"), (["A", "x", "D"], "ABD")]
)
def test_a_source_shows_how_its_keys_are_read(keys, letters):
    frame = pd.DataFrame({"prompt": list("pqr"), "choices": [FOUR] * 3, "answer": keys})
    assert "".join(as_items(frame)["answer"].to_pylist()) == letters


@pytest.mark.parametrize("keys", [[1, 2, 3], [0, 2, 4]])
def test_numbers_that_do_not_show_their_base_are_refused(keys):
    frame = pd.DataFrame({"prompt": list("pqr"), "choices": [FOUR] * 3, "answer": keys})
    with pytest.raises(InputError, match="answer_is"):
        as_items(frame)


@pytest.mark.parametrize(
    ("key", "letters"),
    [
        *[(key, "C") for key in ("C", " c ", "(C)", "（Ｃ）", "C.", "y", "C. y", ["C"])],
        *[
            (key, "AC")
            for key in ("AC", "C、A", "A, C", "A C", ["C", "A"], "['A', 'C']", ["w", "y"])
        ],
    ],
)
def test_keys_become_sorted_letters(key, letters):
    item = one(choices=FOUR, answer=key)
    assert item["answer"] == letters
    assert item["scorer"] == ("choice" if len(letters) == 1 else "multi_select")


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"choices": FOUR, "answer": "E"}, "names none of its 4 options"),
        ({"choices": FOUR, "answer": "C. w"}, "names none"),
        ({"choices": FOUR, "answer": "bad"}, "names none"),
        ({"choices": FOUR}, "no key"),
        ({"scorer": "number", "answer": " "}, "no key"),
        ({"choices": ["a", "", "c"], "answer": "B"}, "blank option"),
        ({"choices": FOUR, "answer": "AB", "scorer": "choice"}, "multi_select"),
        ({"choices": ["a"], "answer": "A"}, "one option"),
        ({"choices": list(map(str, range(100))), "answer": "A"}, "26 letters"),
        ({"choices": "salt, pepper", "answer": "A"}, "not a list"),
        ({"prompt": " \u3000"}, "no prompt"),
        ({"valid_until": "01/02/2028"}, "year first"),
        ({"reasoning_steps": "many"}, "not a number"),
        ({"difficulty_signals": 3}, "not a JSON object"),
        ({"id": "a\nb"}, "line break"),
    ],
)
def test_a_bad_row_is_rejected_and_the_rest_kept(ingest, bad, words):
    items, rejected = ingest("a.jsonl", lines(FINE, {"prompt": "Bad?", **bad}))
    assert column(items, "prompt") == ["Fine?"]
    assert words in rejected[2]


def test_doubtful_options_are_flagged_and_keep_their_letters(ingest):
    assert one(choices=["oak", "elm", "oak"], answer="B")["flags"] == ["repeated_options"]
    assert one(choices=["Co", "CO"], answer="CO")["flags"] == []
    text = 'prompt,A,B,C,D,answer\nq,"salt, pepper",,oil,,C\n'
    (item,), _ = ingest("a.csv", text, fields={"choices": list("ABCD")})
    assert (item["choices"], item["answer"]) == (["salt, pepper", "", "oil"], "C")
    assert item["flags"] == ["blank_option"]


@pytest.mark.parametrize(
    "cell",
    [
        '["it\'s, so", "2.50"]',
        '["it\'s, so", 2.50]',
        "[\"it's, so\", '2.50']",
        "['it\\'s, so'\n '2.50']",
        "A. it's, so\nB. 2.50",
        "A、it's, so B、2.50",
        "it's, so\n2.50",
        {"B": "2.50", "A": "it's, so"},
        ["(A)it's, so", "(B) 2.50"],
    ],
)
def test_options_written_in_one_cell(cell):
    assert one(choices=cell, answer="B")["choices"] == ["it's, so", "2.50"]


def test_dates_and_counts_as_people_type_them():
    for day in ("2028/1/15", "2028年1月15日", "15.01.2028", "Jan 15, 2028", "2028-01-15 00:00:00"):
        assert one(valid_until=day)["valid_until"] == "2028-01-15"
    signals = one(reasoning_steps="２", hard_constraints="1.0", distractor_count="n/a")
    assert dict(signals["difficulty_signals"]) == {"reasoning_steps": "2", "hard_constraints": "1"}


def test_an_initial_is_no_label():
    names = ["A. Smith", "K. Marx"]
    assert one(choices=names, answer="A")["choices"] == names


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("Pick:\nOptions:\n(A) plan (B) first\n(B) y", ("Pick:", ["plan (B) first", "y"])),
        ("哪个？ A:甲。 B:乙。 C:丙。 ", ("哪个？", ["甲。", "乙。", "丙。"])),
        ("哪个（ ）A．甲B．乙", ("哪个（ ）", ["甲", "乙"])),
        ("See A. and B. above.\nA. x\nB. y\nAnswer:", ("See A. and B. above.", ["x", "y"])),
        ("Which?\nA. x B. y\nC. z D. w", ("Which?", ["x", "y", "z", "w"])),
        ("Which?\nA. x\nB. y C. z", ("Which?", ["x", "y", "z"])),
        ("Which? A. x C. y", None),
        ("Is P(A) above P(B)?", None),
    ],
)
def test_options_inside_a_question(text, split):
    assert lettered_options(text) == split


@settings(max_examples=200)
@given(st.lists(st.text("ab'\"\\,[] \n题", max_size=6), max_size=4))
def test_python_lists_come_back(options):
    assert bracketed_lists(pa.array([repr(options)])).to_pylist() == [options]


@settings(max_examples=150)
@given(
    st.fixed_dictionaries(
        {"prompt": (junk := st.text("ABab12().:、'\"\\,[]{} \n题Ａ", max_size=14))},
        optional=dict.fromkeys(["choices", "answer", "also_accepted", "tags", "id"], junk),
    ),
    st.booleans(),
)
def test_junk_cells_give_a_sound_item_or_a_message(cells, inline):
    try:
        item = one(**cells, options_in_prompt=inline)
    except InputError:
        return
    letters = "ABCDEFGHIJKLMN"[: len(item["choices"] or [])]
    assert not letters or (item["answer"] and set(item["answer"]) <= set(letters))


def test_several_accepted_answers_and_none(ingest):
    items, _ = ingest(
        "a.jsonl",
        lines(
            {"prompt": "a", "answer": ["Paris", "Paree", "Paris"], "also_accepted": "巴黎"},
            {"prompt": "b", "answer": ["x", "y"], "scorer": "JSON"},
            {"prompt": "c", "answer": [3, 1]},
            {"prompt": "d", "answer": "A", "choices": FOUR, "also_accepted": ["y"]},
            {"prompt": "e"},
        ),
    )
    assert [(i["answer"], i["also_accepted"], i["scorer"]) for i in items] == [
        ("Paris", ["Paree", "巴黎"], "exact"),
        ('["x", "y"]', [], "json"),
        ("[3, 1]", [], "json"),
        ("A", ["C"], "choice"),
        (None, [], "imported"),
    ]
    assert items[-1]["flags"] == ["no_key"]


def test_fields_come_from_paths_patterns_templates_and_constants(ingest):
    row = {"code": "f", "in": {"args": [1, 2]}, "work": "1+1\n#### y", "why": "a; b"}
    row |= {"opts": [{"text": "x"}, {"text": "y"}], "ids": ["p", "q"]}
    fields = {
        "prompt": {"template": "{{{code}}}({in.args.-1})"},
        "choices": "opts.*.text",
        "answer": {"from": "work", "pattern": r"####\s*(.+)"},
        "solution": "work",
        "skills": {"from": "why", "split": ";"},
        "domain": {"from": "$file", "pattern": "(.+)_test"},
        "hard_constraints": "ids",
    }
    constants = {"task_type": "code", "difficulty_signals.tools": 2, "tags": ["t"]}
    text = lines(row, row | {"work": "no key"})
    (item,), rejected = ingest("law_test.jsonl", text, fields=fields, set=constants)
    assert (item["prompt"], item["answer"], item["domain"]) == ("{f}(2)", "B", "law")
    assert (item["skills"], item["tags"], item["task_type"]) == (["a", "b"], ["t"], "code")
    assert dict(item["difficulty_signals"]) == {"hard_constraints": '["p", "q"]', "tools": "2"}
    assert "does not match the pattern" in rejected[2]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "no field is named prompt .*question"),
        ({"fields": {"prompt": "qestion"}}, "fields.prompt.*Did you mean 'question'"),
        ({"fields": {"question": "prompt"}}, "line .*Ours go on the left"),
        ({"fields": {"prompt": {"from": "question", "pattern": "("}}}, "not a regular expression"),
        ({"set": {"valid_until": date(2028, 1, 1)}}, "quotes"),
        ({"encodng": "gbk"}, "Did you mean 'encoding'"),
        ({"path": "data/sources/*.tsv"}, "no file matches"),
        ({"path": "../a.csv"}, "inside the project"),
    ],
)
def test_mistaken_params_name_the_cause(ingest, config, words):
    with pytest.raises(InputError, match=words):
        ingest("a.csv", "question,answer\nq,1\n", **config)


def test_one_id_in_two_files_is_two_ids(workspace):
    workspace.write("data/sources/m/a.csv", "id,prompt\n1,p\n2,q\n")
    workspace.write("data/sources/m/b.csv", "Prompt,ID\nr,1\n")
    workspace.set(sources={"m": {"path": "data/sources/m/*.csv"}})
    workspace.source("n", [{"id": 1, **FINE}]).build("ingest")
    prompts = {name: item["prompt"] for name, item in workspace.by_id("ingest").items()}
    assert prompts == {"m/2": "q", "m/a/1": "p", "m/b/1": "r", "n/1": "Fine?"}


def test_one_id_twice_in_a_file_keeps_neither_unless_they_are_the_same(ingest):
    items, rejected = ingest("a.csv", "id,prompt\n1,p\n1,q\n2,r\n2,r\n")
    assert (column(items, "id"), list(rejected)) == (["s/2"], [2, 3, 5])


def test_ids_survive_reordering_and_a_corrected_key():
    rows = [{"prompt": f"q{n % 4}", "domain": f"d{n}", "answer": str(n)} for n in range(10)]

    def ids(rows):
        items = as_items(pd.DataFrame(rows))
        return dict(zip(items["domain"].to_pylist(), items["id"].to_pylist(), strict=True))

    before = ids(rows)
    assert len(set(before.values())) == 10
    random.Random(1).shuffle(rows)
    assert ids([row | {"answer": str(99 - int(row["answer"]))} for row in rows]) == before


def test_space_around_a_question_does_not_change_its_id():
    assert one(prompt=" Why? \n")["id"] == one(prompt="Why?")["id"]


def test_the_question_hash_tells_the_parts_apart():
    parts = [("ab", None, None), ("a", "b", None), ("a", None, ["b", "c"]), ("a", None, ["bc", ""])]
    table = pa.table(list(zip(*parts, strict=True)), names=["prompt", "context", "choices"])
    hashes = question_hashes(table).to_pylist()
    assert len(set(hashes)) == 4
    assert hashes[0] == hashlib.sha256(b"ab\xff\xff").hexdigest()[:16]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Name three rivers.", "en"),
        ("小明有3个苹果，吃了1个，还剩几个？", "zh"),
        ("修复代码：\ndef add(a, b):\n    if a is None: return b\n    return a - b", "zh"),
        ("What does 画蛇添足 mean in the story?", "en"),
        ("请翻译“The owl is the leftmost of the birds”这句话。", "zh"),
        ("日本の首都はどこですか？", "ja"),
        ("Quelle est la capitale ?", "unknown"),
        ("Сколько будет 2 + x?", "unknown"),
        ("7+8", "unknown"),
    ],
)
def test_language_is_detected(text, language):
    assert detect_languages(pa.array([text])).to_pylist() == [language]


def test_a_frame_keeps_its_order_and_its_gaps():
    frame = pd.DataFrame({"id": [9, 1], "q": ["b", "a"], "answer": [4.0, np.nan]}, index=[5, 3])
    items = as_items(frame, {"prompt": "q"})
    assert items.select(["id", "answer"]).to_pydict() == {"id": ["9", "1"], "answer": ["4", None]}
    with pytest.raises(InputError, match="row 2: has no key"):
        as_items(frame, {"prompt": "q"}, constants={"scorer": "number"})


def test_commands_see_the_sources_as_they_stand(workspace):
    workspace.source("s", [FINE]).build("ingest")
    assert current_items(workspace.project).equals(workspace.project.table("ingest"))
    workspace.source("s", [FINE | {"answer": "no"}])
    assert current_items(workspace.project)["answer"].to_pylist() == ["no"]


def test_a_source_that_dvc_cannot_see_is_refused(workspace):
    workspace.write("other/a.jsonl", lines(FINE))
    workspace.set(sources={"s": {"path": "other/a.jsonl"}})
    workspace.write("dvc.yaml", "stages: {ingest: {deps: [data/sources]}}")
    with pytest.raises(InputError, match="would not notice"):
        workspace.build("ingest")
    workspace.write("dvc.yaml", "stages: {ingest: {deps: [data/sources, other]}}")
    assert len(workspace.build("ingest").rows("ingest")) == 1


@pytest.mark.parametrize("options", [{"options": ["x", "y"]}, {"A": "x", "B": "y"}])
def test_lettered_keys_with_unmapped_options_stop_the_build(ingest, options):
    line = json.dumps({"prompt": "Q?", "answer": "B", **options})
    with pytest.raises(InputError, match="options are not mapped"):
        ingest("a.jsonl", line)
    (item,), _ = ingest("a.jsonl", line, fields={"choices": None})
    assert (item["choices"], item["answer"]) == (None, "B")


def test_marks_must_be_one_for_each_option_and_pick_some(ingest):
    marks = [[False, True], [1], [0, 0], [2, 1]]
    lines = [json.dumps({"prompt": "Q?", "choices": ["x", "y"], "answer": m}) for m in marks]
    (item,), rejected = ingest("a.jsonl", "\n".join(lines), answer_is="marks")
    assert (item["answer"], list(rejected)) == ("B", [2, 3, 4])


def test_a_key_that_is_no_label_is_rejected(ingest):
    item = {"prompt": "Q?", "choices": ["x", "y"], "option_labels": ["F", "G"]}
    lines = [json.dumps(item | {"answer": key}) for key in "GA"]
    (kept,), rejected = ingest("a.jsonl", "\n".join(lines))
    assert (kept["answer"], list(rejected)) == ("B", [2])


@pytest.mark.parametrize(("template", "kept"), [("What is f({x})?", 2), ("Translate: {x}", 1)])
def test_a_blank_field_makes_a_question_only_as_a_calls_arguments(ingest, template, kept):
    items, _ = ingest("a.jsonl", '{"x": "1"}\n{"x": ""}', fields={"prompt": {"template": template}})
    assert len(items) == kept
