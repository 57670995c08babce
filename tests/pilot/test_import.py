import json
import shutil
import subprocess
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalstrata.commands.pilot_import import import_results
from evalstrata.core.digests import bytes_digest
from evalstrata.core.errors import InputError
from evalstrata.evidence.runs import Reading
from evalstrata.stages.ingest import current_items

BOTH = "item_id,model,answer,correct\n"
TABLE = BOTH + "q0,m,100,1\nq1,m,7,0\ns/q2,m,dunno,0\nq3,m,,\n"


def counts(report):
    return {kind: entry["count"] for kind, entry in report.items()}


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        ("ERROR: 429 Too Many Requests,", "error"),
        ("Error code: 500 - retry in 100 s,", "error"),
        ("openai.RateLimitError: 100,", "error"),
        ("[API_ERROR],", "error"),
        ("Request timed out.,", "error"),
        ("try later,timeout", "error"),
        ("7,fail", "wrong"),
        ("Error in the first step. Answer: 100,ok", "correct"),
    ],
)
def test_a_failed_request_saved_as_a_reply_is_no_evidence(pool, cells, outcome):
    pool.take_table(f"item_id,model,answer,status\nq0,m,{cells}\n")
    assert pool.outcomes() == f"q0:{outcome}"


def test_a_long_table_gives_the_four_outcomes(pool):
    pool.take_table(TABLE)
    assert pool.outcomes() == "q0:correct q1:wrong q2:unparsed q3:error"
    [run] = pool.evidence().runs
    assert {run[fact] for fact in ("backend", "prompt", "decoding", "scorer", "time")} == {
        "unknown"
    }


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("item_id,model,answer\nq0,m,100\nq1,m,7\n", {}),
        ("Item ID;Model;Correct\nq0;m;TRUE\nq1;m;0.0\n", {}),
        ("id,correct\nq0,yes\nq1,no\n", {"model": "m"}),
        ("item_id,model,answer,response\nq0,m,100,It is 100\nq1,m,101,It is 7\n", {}),
        ("item_id,model,f1\nq0,m,0.8\nq1,m,0.2\n", {"metrics": ["f1"], "pass_mark": 0.5}),
        ("item_id,m\nq0,1\nq1,0\nq2,\n", {}),
        ("item_id,level,answer,m\nq0,easy,100,100\nq1,easy,101,7\n", {}),
    ],
)
def test_forms_of_table(pool, table, options):
    pool.take_table(table, **options)
    assert pool.outcomes() == "q0:correct q1:wrong"
    assert set(pool.evidence().responses["model"]) == {"m"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (BOTH + "q0,m,1,1\nq1,m,1,n/a\n", "row 3, field 'correct': expected 0 or 1, got 'n/a'"),
        (BOTH + "q0,m,1,0.5\n", "--pass-mark"),
        (BOTH + "q0,,1,1\n", "row 2, field 'model'"),
        (BOTH + "q9,m,1,1\n", "No result is for an item.*q9.*s/q0"),
        (BOTH, "no results|no rows"),
        ("item_id,model\nq0,m\n", "answer or correct"),
        ("item_id,answer\nq0,100\n", "--model NAME"),
        ("item_id,a,subject\nq0,1,sums\n", "field 'subject': 'sums' is no verdict"),
        ("item_id,a\nq0,1\nq1,1\nTotal,2\n", "row 4, field 'a': '2' is no verdict"),
        ("item_id,a\nq0,yes\nq1,no\n", "--cells answers"),
        ("item_id,model,correct,repeat\nq0,m,1,first\n", "field 'repeat'"),
    ],
)
def test_a_bad_table_is_explained_and_stores_nothing(pool, table, message):
    with pytest.raises(InputError, match=message):
        pool.take_table(table)
    assert not pool.stored()


def test_importing_again_adds_only_what_is_new(pool, capsys):
    assert pool.take_table(BOTH + "q0,m,100,1\nq1,m,7,0\n")["added"] == 2
    before = pool.stored()
    again = pool.take_table(BOTH + "s/q1,m,7,0\nq0,m,100,1\n", facts={"source": "elsewhere"})
    assert (again["added"], again["already_held"], pool.stored()) == (0, 2, before)
    assert pool.take_table(TABLE)["added"] == 2
    assert before.items() <= pool.stored().items()
    assert pool.take_table(BOTH + "q0,m,100,1\nq1,m,101,1\n")["added"] == 2
    assert pool.evidence().responses["id"].value_counts()["s/q0"] == 2
    assert capsys.readouterr().err.count("both will count") == 1


def test_unknown_ambiguous_and_repeated_results_are_reported_not_scored(pool):
    pool.source("t", [{"id": "q3", "prompt": "And 3 plus 3?", "answer": "6"}])
    rows = "q0,m,100,1\nq0,m,100,1\nq1,m,101,1\nq1,m,7,0\nq3,m,6,1\nnope,m,1,1\n"
    report = pool.take_table(BOTH + rows, name="monday")
    assert counts(report["problems"]) == {"unknown_id": 1, "ambiguous_id": 1, "repeated": 3}
    assert counts(pool.take_table(BOTH + "q0,m,5,0\n", name="monday")["problems"]) == {
        "repeated": 1
    }
    assert pool.outcomes() == "q0:correct"


def test_repeats_need_a_column(pool):
    rows = [f"q{n},m,{n + 100 * repeat},{repeat}" for n in range(20) for repeat in (0, 1)]
    with pytest.raises(InputError, match="`repeat` or `run` column"):
        pool.sums(20).take_table("\n".join(["item_id,model,answer,other", *rows]))
    assert pool.take_table("\n".join(["item_id,model,answer,repeat", *rows]))["added"] == 40


def test_an_id_for_each_request_names_no_run(pool):
    rows = "".join(f"q{n},m,1,request-{n}\n" for n in range(60))
    assert len(pool.sums(60).take_table("item_id,model,correct,run_id\n" + rows)["files"]) == 1


def test_an_edited_question_voids_its_replies_even_if_imported_again(pool):
    pool.take_table(TABLE)
    pool.sums(q0={"prompt": "What is 0 times 100?"}).take_table(TABLE)
    assert pool.outcomes() == "q1:wrong q2:unparsed q3:error"
    assert pool.evidence().problems == {"edited_since": {"count": 1, "ids": ["s/q0"]}}
    assert pool.sums().outcomes().startswith("q0:correct")


def test_results_that_carry_their_question_are_checked(pool):
    hashes = current_items(pool.project)["question_hash"].to_pylist()
    rows = f"q0,m,1,,{hashes[0]}\nq1,m,1,,{hashes[0]}\nq2,m,1,What is  2 plus 100?,\nq3,m,1,Why?,\n"
    table = "item_id,model,correct,question,question_hash\n" + rows
    assert pool.take_table(table)["problems"]["other_content"]["ids"] == ["s/q1", "s/q3"]
    assert pool.take_table(table, trust_ids=True)["problems"]["other_content"]["ids"] == ["s/q1"]


def test_an_imported_verdict_stands_until_its_key_changes(pool):
    report = pool.take_table(BOTH + "q0,m,1 + 99 = 100,0\nq1,m,7,0\nq2,m,,1\nq3,m,cut sho,1\n")
    assert pool.outcomes() == "q0:wrong q1:wrong q2:correct q3:correct"
    assert report["models"][0]["verdicts_differ"] == 2
    pool.sums(q1={"answer": "7"}, q2={"answer": "8"}, q3={"also_accepted": ["9"]})
    assert pool.outcomes() == "q0:wrong q1:correct q3:correct"
    assert counts(pool.evidence().problems) == {"key_changed": 1}
    pool.sums().set(scoring={"prefer": "ours"})
    assert pool.outcomes() == "q0:correct q1:wrong q2:correct q3:unparsed"


def test_a_verdict_on_another_target_never_stood(pool):
    pool.take_table("item_id,model,answer,target,correct\nq0,m,5,5,1\nq1,m,x,101.0,1\n")
    assert pool.outcomes() == "q0:wrong q1:correct"


def test_items_without_a_key_take_a_judges_verdict(pool):
    pool.sums(q0={"answer": None}, q1={"answer": None})
    report = pool.take_table(BOTH + "q0,m,A poem,1\nq1,m,A song,\n")
    assert pool.outcomes() == "q0:correct q1:error"
    assert counts(report["problems"]) == {"unusable_key": 1}


def test_branches_merge_without_counting_twice(pool, tmp_path):
    pool.take_table(BOTH + "q0,m,100,1\n")
    pool.take_table(BOTH + "q0,n,100,1\n")
    theirs = shutil.move(pool.project.evidence, tmp_path / "theirs")
    pool.take_table(TABLE + "q0,n,100,1\n")
    shutil.copytree(theirs, pool.project.evidence, dirs_exist_ok=True)
    assert len(pool.stored()) == 3
    assert pool.outcomes() == "q0:correct q1:wrong q2:unparsed q3:error q0:correct"


def test_stray_edited_and_newer_files_are_refused(pool):
    [name] = pool.take_table(TABLE)["files"]
    data = (pool.root / name).read_bytes()
    pool.write("data/evidence/README.md", "Where these came from.")
    newer = data.replace(b'"format":1', b'"format":2')
    for path, content, message in [
        ("data/evidence/results.csv", TABLE, "evalstrata pilot import"),
        (f"data/evidence/runs/m-{bytes_digest(newer)[:16]}.jsonl", newer, "newer evalstrata"),
        (name, data.replace(b"false", b"true"), "changed after it was written"),
    ]:
        written = pool.write(path, content)
        with pytest.raises(InputError, match=message):
            pool.evidence()
        written.unlink()


def test_facts_are_recorded_but_secrets_and_paths_are_not(pool):
    table = pool.write("r.csv", BOTH + "q0,../../模型,100,1\n")
    decoding = '"{""temperature"": 0.5, ""api_key"": ""hush""}"'
    pool.write(
        "models.csv",
        f"model,date,size,decoding,API key\n../../模型,2027-01-01,7B,{decoding},hush\n",
    )
    pool.cli(
        "pilot", "import", table, "--models", "models.csv", "--simulated", "--meta", "backend=dice"
    )
    [run], [(name, data)] = pool.evidence().runs, pool.stored().items()
    assert (run["time"], run["backend"], run["simulated"]) == ("2027-01-01", "dice", True)
    assert (run["decoding"], run["notes"]) == ({"temperature": 0.5}, {"size": "7B"})
    assert name.startswith("model-") and b"hush" not in data


def test_two_imports_at_once_add_each_result_once(pool):
    command = ["evalstrata", "pilot", "import", pool.write("r.csv", TABLE), "--json", "--source"]
    both = [
        subprocess.Popen([*command, who], cwd=pool.root, stdout=subprocess.PIPE) for who in "ab"
    ]
    assert sorted(json.loads(each.communicate()[0])["added"] for each in both) == [0, 4]


def test_a_full_disk_leaves_whole_files_and_a_rerun_finishes(pool):
    pool.write("r.csv", BOTH + f"q0,a,100,1\nq0,b,{'long ' * 2000},0\n")
    pool.build("ingest")
    failed = pool.run("sh", "-c", "ulimit -f 8; exec evalstrata pilot import r.csv", ok=False)
    assert "run the command again" in failed.stderr
    assert pool.outcomes() == "q0:correct"
    assert pool.take(pool.root / "r.csv")["added"] == 1


def test_a_kill_in_mid_write_leaves_whole_files_and_a_rerun_finishes(pool):
    pool.write("r.csv", BOTH + "q0,a,100,1\nq0,b,7,0\n")
    dies_at_second_file = (
        "import os; from evalstrata.cli import main; calls = iter([int, os._exit]);"
        "os.fsync = lambda _: next(calls)(9); main()"
    )
    pool.run("python", "-c", dies_at_second_file, "pilot", "import", "r.csv", ok=False)
    assert pool.outcomes() == "q0:correct"
    assert pool.take(pool.root / "r.csv")["added"] == 1


CELLS = st.sampled_from(
    ["", "q0", "q1", "1", "0", "0.5", "nan", "inf", "m", " ", "题", "٣", "a\nb"]
)
NAMES = ["model", "answer", "correct", "repeat", "run", "error", "question", "target", "x"]


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(NAMES), st.lists(CELLS, min_size=3, max_size=3), max_size=4))
def test_any_table_is_accounted_for_or_explained(pool, columns):
    shutil.rmtree(pool.project.evidence, ignore_errors=True)
    table = pd.DataFrame({"item_id": ["q0", "q1", "q1"], "model": "m", "answer": "1", **columns})
    with suppress(InputError):
        report = pool.take_table(table.to_csv(index=False))
        assert report["added"] + sum(counts(report["problems"]).values()) == 3
        assert len(pool.evidence().responses) == report["added"]


def test_published_accuracies_come_back(pool, shared):
    folder = shared / "data/gsm8k"
    pool.write("data/sources/s.jsonl", (folder / "test_with_ids.jsonl").read_bytes())
    fields = {"prompt": "question", "answer": {"from": "answer", "pattern": "#### (.+)"}}
    pool.set(sources={"s": {"path": "data/sources/s.jsonl", "fields": fields}})
    import_results(pool.project, [folder / "results.csv.gz"], Reading(), facts={})
    responses = pool.evidence().responses
    ours = (responses["outcome"] == "correct").groupby(responses["model"]).mean()
    theirs = pd.read_csv(folder / "results.csv.gz").groupby("model")["correct"].mean()
    assert ours.to_dict() == pytest.approx(theirs.to_dict())
