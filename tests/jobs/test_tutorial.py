"""The tutorial, run as it is written: from a spreadsheet to two versions, and back to the first."""

import json
import re
import shutil

import openpyxl
import pytest

import evalstrata
from doc_commands import Shell, code_blocks
from fake_server import FakeServer
from support import REPO, Workspace

TUTORIAL = REPO / "docs/tutorial.md"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(REPO / "examples/tutorial", tmp_path / "tutorial")


def block_with(text, language="sh"):
    [block] = (block for block in code_blocks(TUTORIAL, language) if text in block)
    return block


def fill_in_first_row(path):
    """Do what the tutorial's table tells its reader to do."""
    lines = re.findall(r"(?m)^\| (.+) \|$", TUTORIAL.read_text(encoding="utf-8"))
    book = openpyxl.load_workbook(path)
    cells = {name.value: cell for name, cell in zip(book.active[1], book.active[2], strict=True)}
    assert cells["id"].value == "quiz-en/3"
    for name, value in zip(*(line.split(" | ") for line in lines), strict=True):
        cells[name].value = value
    book.save(path)


def test_from_a_spreadsheet_to_two_versions_and_back(folder):
    shell, printed = Shell(folder), {}
    for block in code_blocks(TUTORIAL):
        printed[block] = shell.run(block)
        if "--write-sheet" in block:
            fill_in_first_row(folder / "review.xlsx")

    first = evalstrata.load(folder / "quiz/data/releases/1.0.0").set_index("id")
    second = evalstrata.load(folder / "quiz-1.1.0").set_index("id")
    assert first["language"].value_counts().to_dict() == {"en": 12, "zh": 12}
    assert first["answer"][["quiz-en/3", "quiz-en/9"]].tolist() == ["32", "3"]
    assert second["answer"]["quiz-en/9"] == "7"
    assert second["level"].value_counts().to_dict() == {"easy": 8, "medium": 8, "hard": 8}
    assert set(second.index) - set(first.index) == {"quiz-en/15", "quiz-en/17"}
    assert re.search(r"Re-keyed \(1\)\s+id\s+quiz-en/9", printed[block_with("perl")])
    manifest = json.loads((folder / "quiz-1.1.0/manifest.json").read_bytes())
    assert {run["simulated"] for run in manifest["evidence"]} == {True}
    assert Workspace(folder / "quiz").by_id("dedup")["quiz-en/16"]["match_id"] == "quiz-en/1"
    rebuilt = json.loads((folder / "rebuilt/data/manifests/freeze.json").read_bytes())
    assert rebuilt["digest"] == first.attrs["digest"] != second.attrs["digest"]


def test_the_other_ways_in_a_gbk_file_and_a_server(folder, capsys):
    Shell(folder).run(
        "evalstrata init xlsx --from quiz-zh.xlsx quiz-en.jsonl\n"
        "evalstrata init gbk --from quiz-zh.csv quiz-en.jsonl --encoding gbk"
    )
    xlsx, gbk = (Workspace(folder / name).build("freeze") for name in ("xlsx", "gbk"))
    assert gbk.manifest("freeze")["digest"] == xlsx.manifest("freeze")["digest"]

    with FakeServer() as server:
        command = block_with("pilot run", "console").removeprefix("$ ")
        Shell(gbk.root).run(re.sub(r"http://\S+", server.url, command))
    assert len(server.requests) == len(gbk.build("calibrate").rows("calibrate", "responses")) == 24
    # This server answers 0 to everything, which names no option of a Chinese item.
    assert "no readable answer: my-model in zh (100%)" in capsys.readouterr().err
