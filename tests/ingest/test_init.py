"""`init` and `check`, as a new user meets them."""

import csv
import io
import json
import subprocess
import time
from datetime import date

import jsonschema
import pytest
from ruamel.yaml import YAML

from evalstrata.commands.check import check_project
from evalstrata.commands.init import init_project
from evalstrata.commands.starter import propose_sources
from evalstrata.core.errors import InputError
from evalstrata.core.yaml import dump_yaml
from support import REPO, run

TODAY = date(2027, 1, 2)
SHEET = [
    ["2027年数学题库", None, None, None, None, None, None, None, None],
    ["编号", "题目（必填）", "选项A", "选项B", "选项C", "正确答案", "题型", "推理步数", "备注"],
    [1, "下列哪个数最大？", 3, 5, 4, "B", "比较", 1, None],
    [2, "哪些数是偶数？", 2, 3, 4, "A、C", "分类", 2, "多选"],
    [3, "小明有9本书，借出2本，还剩几本？", None, None, None, 7, "应用", 5, None],
]
ITEMS = "question,answer\nWhat is six times seven?,42\nWhat is half of ten?,5\n"


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (path := tmp_path / "given" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def start(workspace, *files, encoding="utf-8", **stated):
    return init_project(workspace.root, files, encoding, stated)


def test_a_file_is_two_commands_from_a_release(workspace, save):
    file = save("Bo's 题库.csv", as_csv(SHEET).encode("gbk"))
    assert "--encoding gbk" in workspace.cli("init", ".", "--from", file, ok=False).stderr
    assert not list(workspace.root.iterdir())
    english = save("more.jsonl", '{"question": "Name Zoë’s café.", "answer": "Bean"}\n')
    workspace.cli("init", ".", "--from", file, english, "--encoding", "gbk", "--license", "MIT")
    assert json.loads(workspace.cli("check", "--json").stdout)["counts"]["kept"] == 4
    workspace.repro()
    prompts = {item["prompt"] for item in workspace.rows("freeze")}
    assert prompts == {"Name Zoë’s café.", *(row[1] for row in SHEET[2:])}
    assert workspace.manifest("sample")["shortfalls"] == []
    assert "analytics = false" in (workspace.root / ".dvc/config").read_text().lower()


def test_editors_accept_the_params_that_we_write(workspace, save):
    start(workspace, save("a.csv", as_csv(SHEET)))
    schema = json.loads((workspace.root / "params.schema.json").read_text())
    for folder in (workspace.root, REPO / "examples/public-benchmarks"):
        jsonschema.validate(YAML(typ="safe").load(folder / "params.yaml"), schema)


def test_a_chinese_sheet_reads_alike_as_xlsx_and_as_gbk_csv(tmp_path, save, workbook):
    files = [save("a.xlsx", workbook(题库=SHEET)), save("b.csv", as_csv(SHEET).encode("gbk"))]
    for proposal in propose_sources(tmp_path, files, "gbk", {}):
        items = proposal.source.items.to_pydict()
        assert [name.partition("/")[2] for name in items["id"]] == ["1", "2", "3"]
        assert items["choices"] == [["3", "5", "4"], ["2", "3", "4"], None]
        assert items["answer"] == ["B", "AC", "7"]
        assert items["scorer"] == ["choice", "multi_select", "number"]
        assert items["task_type"] == ["比较", "分类", "应用"]
        assert items["difficulty_signals"][2] == [("reasoning_steps", "5")]
        assert (items["extra"][1], items["row"]) == ([("备注", "多选")], [3, 4, 5])


@pytest.mark.parametrize(
    ("record", "wanted"),
    [
        (
            {
                "question": "Q?",
                "choices": {"text": ["x", "y"], "label": ["A", "B"]},
                "answerKey": "B",
            },
            {"choices": ["x", "y"], "answer": "B"},
        ),
        (
            {
                "question": {"stem": "Q?", "choices": [{"text": "x"}, {"text": "y"}]},
                "answerKey": "A",
            },
            {"choices": ["x", "y"], "answer": "A"},
        ),
        (
            {"question": "Q?", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "gold": "1"},
            {"choices": ["x", "y"], "answer": "A"},
        ),
        (
            {
                "question": "Q?",
                "choices": [{"label": "B", "text": "y"}, {"label": "A", "text": "x"}],
                "answerKey": "A",
            },
            {"choices": ["y", "x"], "answer": "B"},
        ),
        (
            {"input": "Q?", "target_scores": {"x": 0, "y": 1, "z": 1}},
            {"choices": ["x", "y", "z"], "answer": "BC"},
        ),
        ({"question": "Q?", "mc": {"choices": ["x", "y"], "labels": [0, 1]}}, {"answer": "B"}),
        (
            {"Question": "Q?", "Correct Answer": "y", "distractor1": "z", "distractor2": "x"},
            {"choices": ["x", "y", "z"], "answer": "B"},
        ),
        ({"goal": "Q?", "sol1": "x", "sol2": "y", "label": 0}, {"choices": ["x", "y"]}),
        ({"premise": "P.", "hypothesis": "Q?", "label": "neutral"}, {"context": "P."}),
        ({"sentence1": "P.", "sentence2": "Q?", "label": 1}, {"prompt": "P.\nQ?"}),
        ({"Q": "Q?", "A": "x"}, {"answer": "x"}),
        (
            {
                "messages": [
                    {"role": role, "content": text}
                    for role, text in (("system", "P."), ("user", "Q?"), ("assistant", "x"))
                ]
            },
            {"context": "P.", "answer": "x"},
        ),
        ({"ctx": "Q?", "endings": ["x", "y"], "label": 0}, {"choices": ["x", "y"], "answer": "A"}),
        ({"problem": "Q?", "solution": r"So $\boxed{\frac{1}{2}}$."}, {"answer": r"\frac{1}{2}"}),
        ({"question": "Q?", "answers": {"text": ["x", "y"]}}, {"also_accepted": ["y"]}),
        ({"messages": [{"role": "user", "content": "Q?"}], "ideal": "x"}, {"answer": "x"}),
        ({"instruction": "Q?", "input": "text", "output": "x"}, {"context": "text"}),
        ({"question": "Q?", "options": ["x", "y"]}, {"answer": None, "scorer": "imported"}),
        ({"question": "Q?", "opa": "x", "opb": "y", "cop": "B"}, {"answer": "B"}),
        ({"question": "Q?", "options": "x, y|z", "answer": "B"}, {"choices": ["x, y", "z"]}),
        ({"question": "Q?", "target": {"a": 1}}, {"answer": '{"a": 1}', "scorer": "json"}),
        ({"prompt": "Q?", "answer": ["x", "y"], "output_format": "json"}, {"scorer": "json"}),
        ({"prompt": "Q?", "reasoning_steps": "First add."}, {"difficulty_signals": []}),
        ({"Frage": "Q?", "Antwort": 4}, {"answer": "4", "scorer": "number"}),
        ({"license": "MIT", "data": [{"query": "Q?", "gold": "x"}]}, {"answer": "x"}),
    ],
)
def test_usual_shapes_are_mapped(tmp_path, save, record, wanted):
    file = save("a.json" if "data" in record else "a.jsonl", json.dumps(record))
    (proposal,) = propose_sources(tmp_path, [file], "utf-8", {})
    (item,) = proposal.source.items.to_pylist()
    assert {name: item[name] for name in ("prompt", *wanted)} == {"prompt": "Q?", **wanted}


@pytest.mark.parametrize(
    "record",
    [
        {"title": "T", "paragraphs": [{"context": "P.", "qas": [{"question": "Q?"}]}]},
        {"questions": ["Q?", "R?"], "options": [["w", "x"], ["y", "z"]], "answers": ["A", "B"]},
    ],
)
def test_several_questions_in_a_record_are_refused(tmp_path, save, record):
    with pytest.raises(InputError, match="one record for each question"):
        propose_sources(tmp_path, [save("a.jsonl", json.dumps(record))], "utf-8", {})


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_letters_under_a_merged_heading_name_the_options(tmp_path, save, workbook, kind):
    rows = [["题目", "选项", None, "答案"], [None, "A", "B", None], ["哪个大？", 3, 5, "B"]]
    content = as_csv(rows) if kind == "csv" else workbook(["A1:A2", "B1:C1", "D1:D2"], 题库=rows)
    (proposal,) = propose_sources(tmp_path, [save(f"a.{kind}", content)], "utf-8", {})
    (item,) = proposal.source.items.to_pylist()
    assert (item["choices"], item["answer"], len(proposal.source.rejected)) == (["3", "5"], "B", 0)


def test_fields_that_no_model_will_see_are_named(tmp_path, save):
    file = save("a.jsonl", '{"question": "Q?", "answer": "x", "figure": "A red square."}')
    assert propose_sources(tmp_path, [file], "utf-8", {})[0].unmapped == ["figure"]


def test_questions_one_a_line_keep_their_commas(tmp_path, save):
    lines = ["What is red, round and sweet?", "Name a bird, any bird.", "Who won?"]
    (proposal,) = propose_sources(tmp_path, [save("a.txt", "\n".join(lines))], "utf-8", {})
    assert proposal.source.items["prompt"].to_pylist() == lines


def test_like_files_with_no_header_make_one_source(workspace, save):
    files = [
        save(f"exam/{subject}_test.csv", f"Which is a part of {subject}?,input,text,output,B\n")
        for subject in ("old_law", "art", "logic")
    ]
    start(workspace, *files)
    items = workspace.build("ingest").rows("ingest")
    assert {(item["source"], item["domain"], item["answer"]) for item in items} == {
        ("exam", subject, "B") for subject in ("old_law", "art", "logic")
    }


def test_each_sheet_of_items_is_a_source(workspace, save, workbook):
    rows = list(csv.reader(ITEMS.splitlines()))
    start(workspace, save("b.xlsx", workbook(notes=[["Hello"]], one=rows, two=rows[:2])))
    counts = workspace.build("ingest").manifest("ingest")["sources"]
    assert {name: each["kept"] for name, each in counts.items()} == {"b-one": 2, "b-two": 1}


def test_an_ambiguous_key_is_left_to_the_user(tmp_path, save):
    file = save("a.jsonl", '{"question": "Q?", "choices": ["x", "y", "z"], "answer": 1}')
    assert "answer_is" in propose_sources(tmp_path, [file], "utf-8", {})[0].problem
    (proposal,) = propose_sources(tmp_path, [file], "utf-8", {"answer_is": "index1"})
    assert proposal.source.items["answer"].to_pylist() == ["A"]


def test_running_again_keeps_what_is_the_users(workspace, save):
    start(workspace, save("a.csv", ITEMS))
    root = workspace.root
    pipeline = YAML(typ="safe").load(root / "dvc.yaml")
    del pipeline["stages"]["audit"]
    pipeline["stages"]["mine"] = {"cmd": "true"}
    pipeline["stages"]["ingest"]["deps"].append("extra.txt")
    workspace.write("dvc.yaml", dump_yaml(pipeline))
    kept = {"extra.txt": "x", "data/errata.yaml": "# mine\n", "data/decisions.yaml": "# mine\n"}
    kept |= {"params.yaml": (root / "params.yaml").read_text() + "# mine\n"}
    for name, text in kept.items():
        workspace.write(name, text)
    assert "lacks the audit stage" in check_project(workspace.project, TODAY).errors[0]

    again = start(workspace, save("a.csv", ITEMS + "What is one and one?,2\n"))
    for name, text in (kept | {"data/sources/a.csv": ITEMS}).items():
        assert (root / name).read_text() == text
    (name,) = YAML(typ="safe").load(again.unwritten)["sources"]
    assert name not in workspace.project.params.sources
    stages = YAML(typ="safe").load(root / "dvc.yaml")["stages"]
    assert ("mine" in stages, stages["ingest"]["deps"][-1]) == (True, "extra.txt")
    assert check_project(workspace.project, TODAY).errors == []


def test_an_empty_project_takes_its_first_source(workspace, save):
    start(workspace)
    assert "none yet" in check_project(workspace.project, TODAY).errors[0]
    start(workspace, workspace.write("data/sources/mine.csv", ITEMS))
    assert check_project(workspace.project, TODAY).counts["kept"] == 2


def test_a_start_that_is_killed_or_doubled_is_finished(workspace, save):
    command = ["evalstrata", "init", ".", "--from", save("a.csv", ITEMS)]
    with subprocess.Popen(command, cwd=workspace.root) as killed:
        while not (workspace.root / ".dvc").exists() and killed.poll() is None:
            time.sleep(0.001)
        killed.kill()
    both = [subprocess.Popen(command, cwd=workspace.root) for _ in range(2)]
    assert [each.wait() for each in both] == [0, 0]
    assert check_project(workspace.project, TODAY).errors == []
    assert (
        run("dvc", "config", "core.analytics", cwd=workspace.root).stdout.strip().lower() == "false"
    )


def test_a_full_disk_leaves_no_half_copy(workspace, save, monkeypatch):
    def half(_, target):
        target.write_text("question,ans")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("shutil.copyfile", half)
        start(workspace, save("a.csv", ITEMS))
    start(workspace, save("a.csv", ITEMS))
    assert (workspace.root / "data/sources/a.csv").read_text() == ITEMS


def test_a_file_with_nothing_to_read_is_named(workspace, save):
    with pytest.raises(InputError, match=r"a\.jsonl: holds no records.*Row 1: not valid JSON"):
        start(workspace, save("a.jsonl", "{oops"))


def test_check_names_every_mistake_in_one_run(workspace):
    start(workspace)
    items = [{"id": 1, "prompt": "Q?", "answer": "x", "scorer": "exakt"}, {"answer": "y"}]
    workspace.source("s", [*items, {"id": 2, "prompt": "R?", "valid_until": "2026-12-31"}])
    workspace.write("data/decisions.yaml", "decisions: [{id: s/1, action: drop}]")
    workspace.write("data/annotations/a.csv", "who,what\nx,y\n")
    workspace.write(
        "data/corpora/a.jsonl",
        '{"body": "A long page of prose that a model was once trained on."}\n',
    )
    found = check_project(workspace.project, TODAY)
    for words in ("Did you mean 'exact'", "decisions.yaml", "annotations/a.csv", "corpora/a.jsonl"):
        assert any(words in error for error in found.errors), words
    assert "row 2: has no prompt" in found.warnings[0]
    assert "s/2" in found.due[0]
    assert not (workspace.root / "data/build").exists()


def test_check_names_the_line_of_an_unquoted_date_or_version(workspace):
    release = "release:\n  name: a\n  version: 1.10\n  date: 2027-01-02\n  reason: r\nsources: {}\n"
    workspace.write("params.yaml", release)
    report = json.loads(workspace.cli("check", "--json", ok=False).stdout)
    lines = report["errors"][-1].splitlines()
    assert [("line 3" in lines[0]), ("line 4" in lines[1]), report["ok"]] == [True, True, False]
    assert all("quotes" in line for line in lines)
