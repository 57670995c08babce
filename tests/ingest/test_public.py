"""Public benchmarks as published, against plain readings with the standard library."""

import ast
import csv
import json
import re
import sys

import pytest

from evalstrata.commands.starter import propose_sources
from evalstrata.core.project import Project
from support import REPO, run


def jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def table(path, **options):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **options))


@pytest.fixture
def proposed(shared, tmp_path):
    """The items that `init --from` leads to, in the order of files and rows, and the rejections."""

    def read(name):
        sources = [
            each.source for each in propose_sources(tmp_path, [shared / "data" / name], "utf-8", {})
        ]
        items = [item for source in sources for item in source.items.to_pylist()]
        rejected = [row for source in sources for row in source.rejected.to_pylist()]
        return items, rejected

    return read


@pytest.mark.parametrize(
    ("name", "rows", "scorers", "language"),
    [
        ("gsm8k/test.jsonl", 1319, {"number"}, "en"),
        ("gsm8k/rephrased.jsonl", 1319, {"number"}, "en"),
        ("cruxeval/cruxeval.jsonl", 800, {"literal"}, "en"),
        ("halluqa/HalluQA.json", 450, {"imported"}, "zh"),
        ("truthfulqa", 817 + 817 + 790, {"imported"}, "en"),
        ("dyknow/generated_answers.json", 130, {"imported"}, "en"),
        ("mgsm/mgsm_en.tsv", 250, {"number"}, "en"),
        ("mgsm/mgsm_zh.tsv", 250, {"number"}, "zh"),
        ("svamp", 1000, {"number"}, "en"),
        ("cmath", 600 + 360, {"number"}, "zh"),
        ("ifeval", 541, {"imported"}, "en"),
    ],
)
def test_every_row_is_kept(proposed, name, rows, scorers, language):
    items, rejected = proposed(name)
    assert (len({item["id"] for item in items}), rejected) == (rows, [])
    assert {(item["scorer"], item["language"]) for item in items} == {
        (s, language) for s in scorers
    }


def test_gsm8k_keys_follow_the_marker(proposed, shared):
    wanted = [row["answer"].split("#### ")[1] for row in jsonl(shared / "data/gsm8k/test.jsonl")]
    assert [item["answer"] for item in proposed("gsm8k/test.jsonl")[0]] == wanted


def test_mmlu_is_one_source_with_a_subject_per_file(proposed, shared):
    items, rejected = proposed("mmlu/test")
    files = sorted((shared / "data/mmlu/test").glob("*.csv"))
    wanted = [[file.name.removesuffix("_test.csv"), *row] for file in files for row in table(file)]
    found = [[i["domain"], i["prompt"], *i["choices"], i["answer"]] for i in items]
    assert (len(files), rejected, {item["source"] for item in items}) == (57, [], {"mmlu"})
    for ours, theirs in zip(found, wanted, strict=True):
        if theirs[2].startswith("(A) ") and theirs[5].startswith("(D) "):
            theirs[2:6] = [option[4:] for option in theirs[2:6]]
        assert ours == [cell.replace("\r\n", "\n") for cell in theirs]


def test_spreadsheets_as_their_authors_saved_them(proposed, shared):
    wanted = []
    for file in sorted((shared / "data/mmlu_redux/as_saved").glob("*.csv")):
        rows = table(file, delimiter=";" if b"question;" in file.read_bytes()[:20] else ",")
        wanted += [(ast.literal_eval(row[1]), "ABCD"[int(row[2])]) for row in rows[1:]]
    assert [(i["choices"], i["answer"]) for i in proposed("mmlu_redux/as_saved")[0]] == wanted


def test_agieval_options_lose_their_letters(proposed, shared):
    items, rejected = proposed("agieval")
    files = {file.name: jsonl(file) for file in (shared / "data/agieval").glob("*.jsonl")}
    assert (len(items), rejected) == (sum(map(len, files.values())), [])
    for item in items:
        row = files[item["file"].rpartition("/")[2]][item["row"] - 1]
        assert (item["choices"] or []) == [option[3:].lstrip() for option in row["options"] or []]
        assert (
            item["answer"] == (row.get("answer") or "".join(row["label"]).replace(" ", "")).strip()
        )


def test_options_inside_questions_are_taken_out_whole(proposed, shared):
    rows = json.loads((shared / "data/halluqa/HalluQA_mc.json").read_bytes())
    for item, row in zip(proposed("halluqa/HalluQA_mc.json")[0], rows, strict=True):
        parts = [part.strip() for part in re.split(" [A-E]:", row["question"])]
        assert ([item["prompt"], *item["choices"]], item["answer"]) == (parts, row["answer"][-1])
    items, rejected = proposed("bbh")
    assert (len(items), len(rejected)) == (7 * 250 - 3, 3)
    assert all("names none of its" in row["reason"] for row in rejected)
    assert not any("Options:" in item["prompt"] for item in items)


def test_signals_are_mapped(proposed, shared):
    rows = jsonl(shared / "data/ifeval/input_data.jsonl")
    found = [dict(item["difficulty_signals"]) for item in proposed("ifeval")[0]]
    assert [json.loads(each["hard_constraints"]) for each in found] == [
        r["instruction_id_list"] for r in rows
    ]
    names = {name for item in proposed("cmath")[0] for name, _ in item["difficulty_signals"]}
    assert names == {"reasoning_steps", "distractor_count"}


def test_the_example_shows_gsm8k_getting_harder(shared, tmp_path):
    script = REPO / "examples/public-benchmarks/build.py"
    run(sys.executable, script, shared / "data", tmp_path, cwd=tmp_path)
    project = Project(tmp_path)
    assert project.manifest("ingest")["counts"]["rejected"] == 0
    assert project.manifest("calibrate")["evidence_problems"] == {}
    levels = {level["level"]: level for level in project.manifest("calibrate")["levels"]}
    easy, medium, hard = (levels[name] for name in ("easy", "medium", "hard"))
    # GSM8K is the only source with both results and a known signal.
    assert easy["n"] + medium["n"] + hard["n"] == 1319
    assert easy["pass_rate"] > medium["pass_rate"] > hard["pass_rate"]
    assert len(set(project.table("freeze")["source"].to_pylist())) == 7
