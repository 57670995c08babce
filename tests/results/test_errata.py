import pandas as pd
import pytest

from evalstrata.api.items import as_items
from evalstrata.core.errors import InputError
from evalstrata.release.errata import Erratum, apply_errata, read_errata
from release.helpers import contents, next_version
from results.helpers import answers, invoke, invoke_json, row, save

ENTRY = {"id": "a", "version": "1.0.0", "date": "2027-01-05", "reason": "Checked."}


def add(quiz, item, *options):
    return invoke(quiz.root, "errata", "add", item, "--reason", "Checked.", *options)


def test_saved_results_are_rescored_and_the_release_is_untouched(quiz):
    sealed = contents(quiz.project.releases)
    results = answers("a", lambda n: n > 0), answers("b", lambda n: n > 2)
    invoke(quiz.root, "score", save(quiz, *results), "--save")
    for item in ("q01", "q02"):
        add(quiz, item, "--answer", "-1")
    add(quiz, "q10", "--prompt", "What is ten?")
    add(quiz, "q11", "--withdraw")

    found = invoke_json(quiz.root, "errata", "rescore")
    assert [(r["model"], r["rank_before"], r["rank_after"]) for r in found["rows"]] == [
        ("b", 2, 1),
        ("a", 1, 2),
    ]
    assert found["rerun"] == ["quiz/q10"]
    now = row(invoke_json(quiz.root, "score", "--release", "1.0.0"), "b")
    assert (now["score"], now["n"], now["rerun"], now["withdrawn"]) == (57 / 58, 58, 1, 1)
    assert row(invoke_json(quiz.root, "score", "--as-published"), "b")["score"] == 57 / 60
    assert contents(quiz.project.releases) == sealed
    invoke(quiz.root, "verify", "data/releases/1.0.0")


def test_a_bare_verdict_on_a_corrected_key_is_marked_for_a_rerun(quiz):
    save(quiz, answers("m", bool).drop(columns="answer").assign(correct=1))
    add(quiz, "q01", "--answer", "7")
    found = row(invoke_json(quiz.root, "score", "results.csv"), "m")
    assert (found["n"], found["rerun"], found["missing"]) == (59, 1, 0)


def test_the_next_draft_takes_corrections_in(quiz):
    add(quiz, "q01", "--answer", "7")
    add(quiz, "q02", "--prompt", "What is two?")
    add(quiz, "q02", "--also-accept", "3")
    add(quiz, "q03", "--withdraw")
    draft = next_version(quiz, "1.0.1").build("freeze").by_id("freeze")

    assert draft["quiz/q01"]["answer"] == "7"
    assert (draft["quiz/q02"]["prompt"], draft["quiz/q02"]["also_accepted"]) == (
        "What is two?",
        ["3"],
    )
    assert "quiz/q03" not in draft
    # A harness that ran on the old key called the reply 1 correct.
    save(quiz, answers("m", lambda n: True).assign(correct=1))
    assert row(invoke_json(quiz.root, "score", "results.csv"), "m")["score"] == 58 / 59


def test_errata_of_another_version_are_pointed_out_and_not_applied(quiz):
    next_version(quiz, "1.1.0").build("freeze")
    add(quiz, "q01", "--answer", "7")
    done = invoke(quiz.root, "score", save(quiz, answers("m", lambda n: True)))
    assert "100.0%" in done.stdout
    assert "recorded for other versions" in done.stdout


def test_adding_keeps_comments_and_text_and_happens_once(quiz):
    quiz.write("data/errata.yaml", "# Ask before editing.\nformat: 1\nerrata: []\n")
    for _ in range(2):
        invoke(quiz.root, "errata", "add", "q01", "--answer", "1.10", "--reason", "no: 键错了\n#1")
    (entry,) = read_errata(quiz.project.errata)
    assert (entry.answer, entry.reason, entry.version) == ("1.10", "no: 键错了\n#1", "1.0.0")
    assert quiz.project.errata.read_text("utf-8").startswith("# Ask before editing.")


def test_import_takes_only_the_keys_that_differ(quiz):
    quiz.write("keys.csv", "Item ID;Fixed\nq01;1.0\nq02;5\nq03;\nq99;4\n")
    done = invoke(quiz.root, "errata", "import", "keys.csv", "--column", "fixed", "--reason", "r")
    assert [(e.id, e.answer) for e in read_errata(quiz.project.errata)] == [("quiz/q02", "5")]
    assert "q99" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["q01"], "corrects nothing"),
        (["q01", "--answer", "several"], "cannot use 'several'"),
        (["q01", "--answer", " "], "'answer': is blank"),
        (["q01", "--withdraw", "--date", "5 Jan"], "not a date"),
        (["q01", "--withdraw", "--release", "draft"], "evalstrata decide"),
        (["q77", "--withdraw"], "no item 'q77'"),
    ],
)
def test_a_bad_erratum_is_refused_and_nothing_is_written(quiz, options, message):
    with pytest.raises(InputError, match=message):
        add(quiz, *options)
    assert read_errata(quiz.project.errata) == []


def test_an_entry_lapses_when_the_source_rewrites_the_question():
    items = as_items(pd.DataFrame({"id": ["a"], "prompt": ["Two and two?"], "answer": ["4"]}))
    assert apply_errata(items, [Erratum(**ENTRY, answer="5", question_hash="0" * 16)]).equals(items)


def test_a_key_must_name_an_option():
    item = {"id": "a", "prompt": "Which is a tree?", "choices": ["oak", "cod"], "answer": "B"}
    items = as_items(pd.DataFrame([item]))
    assert apply_errata(items, [Erratum(**ENTRY, answer="A")])["answer"].to_pylist() == ["A"]
    with pytest.raises(InputError, match="names no option"):
        apply_errata(items, [Erratum(**ENTRY, answer="C")])


def test_a_newer_format_is_refused(workspace):
    with pytest.raises(InputError, match="Upgrade"):
        read_errata(workspace.write("errata.yaml", "format: 2\n"))
