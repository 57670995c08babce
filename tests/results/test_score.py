import json
import shutil

import numpy as np
import pandas as pd
import pytest

import evalstrata
from evalstrata.api.results import score
from evalstrata.core.errors import InputError
from release.helpers import contents, next_version
from results.helpers import answers, frame, invoke, invoke_json, row, save, sums


def test_json_has_every_slice(quiz):
    save(quiz, answers("m", lambda n: n % 3 != 2))
    records = json.loads(quiz.cli("score", "results.csv", "--json").stdout)

    assert list(records[0])[:7] == ["model", "slice", "value", "n", "score", "low", "high"]
    assert [(r["slice"], r["value"], r["n"], round(r["score"], 2)) for r in records] == [
        ("overall", "all", 60, 0.67),
        ("level", "easy", 20, 1),
        ("level", "medium", 20, 1),
        ("level", "hard", 20, 0),
        ("task_type", "math", 30, 0.67),
        ("task_type", "规划", 30, 0.67),
        ("skill", "counting", 40, 0.5),
        ("skill", "sorting", 20, 0),
        ("skill", "unknown", 20, 1),
        ("language", "en", 60, 0.67),
        ("source", "quiz", 60, 0.67),
    ]
    assert row(records, "m", "level", "hard")["high"] == pytest.approx(
        1 - 0.025 ** (1 / 20), abs=1e-6
    )


def test_unparsed_counts_against_and_gaps_are_shown():
    results = answers("m", lambda n: True, 50).assign(error="")
    results.loc[:4, "answer"] = "I cannot say."
    results.loc[5:14, "error"] = "timeout"
    table = score(results, frame())

    counts = table.loc[0, ["n", "items", "unparsed", "error", "missing"]].tolist()
    assert counts == [40, 60, 5, 10, 10]
    assert table.loc[0, "score"] == 35 / 40
    assert any("58.3% to 91.7%" in note for note in table.attrs["notes"])


def test_a_slice_with_no_results_has_no_score(quiz):
    results = answers("m", lambda n: True)
    save(quiz, results[results.index % 3 != 2])
    hard = row(invoke_json(quiz.root, "score", "results.csv"), "m", "level", "hard")
    assert (hard["n"], hard["score"], hard["low"], hard["missing"]) == (0, None, None, 20)


def test_repeats_are_averaged_within_an_item_and_add_no_items():
    once = answers("m", lambda n: n < 30)
    repeats = pd.concat([once.assign(repeat=0), *(once[:30].assign(repeat=k) for k in (1, 2))])
    figures = ["n", "score", "low", "high"]
    assert score(repeats, frame())[figures].equals(score(once, frame())[figures])


def test_families_widen_the_interval():
    results = answers("m", lambda n: n < 30)
    alone, grouped = (score(results, frame().assign(family=np.arange(60) // k)) for k in (1, 10))
    assert grouped.loc[0, "low"] < alone.loc[0, "low"] - 0.15


def test_imported_verdicts_count_unless_ours_are_asked_for():
    results = answers("m", lambda n: n < 30).assign(correct=1)
    assert score(results, frame()).loc[0, "score"] == 1
    assert score(results, frame(), verdicts="ours").loc[0, "score"] == 0.5
    assert "30 of 60" in score(results, frame()).attrs["notes"][0]


def test_items_outside_the_release_are_set_aside(quiz):
    save(quiz, answers("m", lambda n: n < 60, 90))
    done = invoke(quiz.root, "score", "results.csv", "--json")
    assert row(json.loads(done.stdout), "m")["score"] == 1
    assert "30 result(s) for items outside" in done.stderr


def test_results_for_other_content_are_refused_by_name(quiz):
    results = answers("m", lambda n: True).assign(question=[item["prompt"] for item in sums()])
    save(quiz, results)
    save(quiz, results.drop(columns="question"), name="bare.csv")
    items = sums()
    items[7]["prompt"] = "How many legs have seven storks, if each stands on one?"
    next_version(quiz, "1.1.0", items).build("freeze")

    assert "quiz/q07" in quiz.cli("score", "results.csv", ok=False).stderr
    assert "earlier version: quiz/q07" in invoke(quiz.root, "score", "bare.csv").stdout
    assert invoke_json(quiz.root, "score", "results.csv", "--release", "1.0.0")[0]["score"] == 1


def test_results_for_another_set_are_refused():
    with pytest.raises(InputError, match="No result names an item"):
        score(answers("m", bool).assign(item_id=range(60)), frame())


def test_a_bare_id_that_the_pool_shares_is_refused(quiz):
    other = [{"id": "q05", "prompt": "Name the tallest tower in Zorvia.", "answer": "Oru"}]
    quiz.source("other", other).build("ingest")
    save(quiz, answers("m", bool))
    with pytest.raises(InputError, match="Several sources have the ids q05"):
        invoke(quiz.root, "score", "results.csv", "--release", "1.0.0")


def test_saved_bundles_give_the_same_scores_and_keep_no_secret(quiz):
    sealed = contents(quiz.project.releases)
    save(quiz, answers("../Model A", lambda n: n < 40), answers("../model a", lambda n: n < 20))
    meta = ["--meta", "backend=vllm", "--meta", "api_key=hunter2"]
    direct = invoke_json(quiz.root, "score", "results.csv", "--save", *meta)
    kept = contents(quiz.root / "data/results")

    assert invoke_json(quiz.root, "score") == direct
    assert invoke_json(quiz.root, "score", "results.csv", "--save", *meta) == direct
    assert contents(quiz.root / "data/results") == kept
    assert contents(quiz.project.releases) == sealed
    headers = [json.loads(data) for name, data in kept.items() if name.endswith(".json")]
    assert {header["release"]["digest"] for header in headers} == {
        quiz.manifest("freeze")["digest"]
    }
    assert [header["runs"][0]["backend"] for header in headers] == ["vllm", "vllm"]
    assert "hunter2" not in json.dumps(headers)


def test_the_latest_bundle_counts_and_the_earlier_is_kept(quiz):
    for right in (15, 45):
        save(quiz, answers("m", lambda n, right=right: n < right))
        invoke(quiz.root, "score", "results.csv", "--save")
    assert row(invoke_json(quiz.root, "score"), "m")["score"] == 0.75
    assert len(list(quiz.root.glob("data/results/*/*/*.parquet"))) == 2


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [("json", '{"format": 2}', "newer"), ("json", "[", "damaged"), ("parquet", "x", "damaged")],
)
def test_a_bundle_that_cannot_be_trusted_is_refused(quiz, suffix, content, message):
    invoke(quiz.root, "score", save(quiz, answers("m", bool)), "--save")
    next(quiz.root.glob(f"data/results/*/*/1.{suffix}")).write_text(content)
    with pytest.raises(InputError, match=message):
        invoke(quiz.root, "score")


def test_a_pulled_release_needs_no_project_and_is_never_written_to(quiz, tmp_path):
    pulled = shutil.copytree(quiz.project.releases / "1.0.0", tmp_path / "away/pulled")
    results = save(quiz, answers("a", lambda n: True), answers("b", lambda n: n < 30))
    invoke(pulled.parent, "score", results, "--release", "pulled", "--save")

    assert invoke_json(pulled.parent, "compare", "--release", "pulled")["rows"][0]["wins"] == 30
    for option in (["--save"], ["--html", "page.html"]):
        with pytest.raises(InputError, match="inside the release"):
            invoke(pulled, "score", results, "--release", ".", *option)


def test_one_models_results_are_never_shown_as_anothers(quiz):
    save(quiz, answers("alpha", lambda n: True))
    save(quiz, answers("", lambda n: False).drop(columns="model"), name="unnamed.csv")

    with pytest.raises(InputError, match=r"no results of 'beta'.*NAME=FILE"):
        invoke(quiz.root, "score", "results.csv", "--model", "beta")
    found = invoke_json(quiz.root, "score", "results.csv", "unnamed.csv", "--model", "beta")
    assert row(found, "beta")["score"] == 0


@pytest.mark.parametrize(("prefer", "right"), [("ours", 0), ("imported", 59)])
def test_a_loaded_frame_scores_as_its_folder_does(quiz, prefer, right):
    invoke(quiz.root, "errata", "add", "q01", "--answer", "7", "--reason", "Checked.")
    next_version(quiz, "1.0.1").set(scoring={"prefer": prefer}).build("freeze")
    folder = quiz.project.build("freeze")
    results = answers("m", lambda n: False).assign(correct=1)

    for release in (folder, evalstrata.load(folder)):
        assert evalstrata.score(results, release).loc[0, "score"] == right / 60


def test_files_that_name_no_model_are_named_on_the_command_line(quiz):
    for name, right in (("a.csv", 60), ("b.csv", 30)):
        table = answers("", lambda n, right=right: n < right)
        save(quiz, table.drop(columns="model"), name=name)
    assert row(invoke_json(quiz.root, "score", "b.csv", "--model", "x"), "x")["score"] == 0.5
    found = invoke_json(quiz.root, "compare", "new=a.csv", "old=b.csv")
    assert found["summary"][0] == "new against old: better overall."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "alpah"], "Did you mean 'alpha'"),
        (["--by", "levl"], "Did you mean 'level'"),
        (["--detect", "5"], "such as 0.05"),
        (["--html", "results.csv"], "ends in .html"),
        (["--errata", "absent.yaml"], "no such errata file"),
    ],
)
def test_mistakes_name_their_remedy(quiz, options, message):
    save(quiz, answers("alpha", bool), answers("beta", bool))
    with pytest.raises(InputError, match=message):
        invoke(quiz.root, "score", "results.csv", *options)
