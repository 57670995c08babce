"""The stage: its manifest, pins, secrets, and resuming."""

import errno
import json
import shutil
import subprocess
import sys
import time
from itertools import cycle

import pytest

from evalstrata.commands.why import item_story
from evalstrata.commands.why_text import story_text
from evalstrata.core.errors import InputError
from evalstrata.overlap.contamination import scan_results, scan_workers

PROMPTS = [f"Which river crosses the province of {name}?" for name in ("Zorvia", "Belgar", "Ood")]


@pytest.fixture
def quiz(workspace):
    return workspace.source("quiz", [{"id": n, "prompt": p} for n, p in enumerate(PROMPTS)])


@pytest.fixture
def scanned(monkeypatch):
    """The names of the shards that were really read."""
    names, scan_piece = [], scan_workers.scan_piece

    def spy(index, piece, *rest):
        names.append(piece.shard.name.rpartition("/")[2])
        return scan_piece(index, piece, *rest)

    monkeypatch.setattr(scan_workers, "scan_piece", spy)
    return names


def shard(workspace, name, text, folder="data/corpora"):
    return workspace.write(f"{folder}/{name}.jsonl", json.dumps({"text": text}) + "\n")


def statuses(workspace):
    return [row["status"] for row in workspace.build("contamination").rows("contamination")]


def test_without_a_corpus_everything_is_unchecked_and_nothing_heavy_is_loaded(quiz):
    quiz.write("data/corpora/.gitkeep", "")
    assert statuses(quiz) == ["unchecked"] * 3
    assert quiz.manifest("contamination")["corpus"] is None
    done = quiz.run(
        sys.executable, "-X", "importtime", "-m", "evalstrata", "stage", "contamination"
    )
    assert "numba" not in {line.split()[-1] for line in done.stderr.splitlines()}


def test_the_manifest_counts_and_is_the_same_in_another_place(quiz, tmp_path):
    shard(quiz, "web", f"Pub quiz. {PROMPTS[1]}")
    assert statuses(quiz) == ["clean", "question", "clean"]
    assert quiz.by_id("contamination")["quiz/1"]["file"] == "data/corpora/web.jsonl"
    manifest = quiz.manifest("contamination")
    assert manifest["counts"] == {
        "clean": 2,
        "question": 1,
        "question_and_answer": 0,
        "unchecked": 0,
    }
    assert (manifest["corpus"]["records"], manifest["corpus"]["tokens"]) == (1, 9)
    assert "river" not in json.dumps(manifest)
    quiz.root = shutil.copytree(quiz.root, tmp_path / "copy [1]")
    assert quiz.build("contamination").manifest("contamination") == manifest


@pytest.mark.parametrize("pointer", ["data/corpora.dvc", "data/corpora/web.jsonl.dvc"])
def test_a_corpus_that_was_not_pulled_is_an_error(quiz, pointer):
    quiz.write(pointer, "outs: []")
    with pytest.raises(InputError, match="dvc pull"):
        statuses(quiz)


def test_only_new_or_changed_shards_are_scanned(quiz, scanned):
    shard(quiz, "b", PROMPTS[0])
    statuses(quiz)
    shard(quiz, "a", PROMPTS[1])
    assert statuses(quiz) == ["question", "question", "clean"]
    assert scanned == ["b.jsonl", "a.jsonl"]
    shard(quiz, "b", PROMPTS[0].replace("Zorvia", "Zorvie"))
    assert statuses(quiz) == ["clean", "question", "clean"]
    assert scanned[2:] == ["b.jsonl"]
    assert len(list((quiz.project.scratch / "contamination").iterdir())) == 2


@pytest.mark.parametrize("change", ["threshold", "text_field", "items", "damage"])
def test_stored_results_are_dropped_when_they_no_longer_hold(quiz, scanned, change):
    shard(quiz, "a", PROMPTS[0])
    statuses(quiz)
    if change == "items":
        quiz.source("more", [{"prompt": "Who founded the Belgarian navy?"}])
    elif change == "damage":
        [stored] = (quiz.project.scratch / "contamination").iterdir()
        stored.write_bytes(stored.read_bytes()[:-20])
    else:
        quiz.set(contamination={change: {"threshold": 0.9, "text_field": ["text", "body"]}[change]})
    assert statuses(quiz).count("question") == 1
    assert scanned == ["a.jsonl"] * 2


def test_a_scan_stopped_by_a_full_disk_resumes(quiz, scanned, monkeypatch):
    for name, prompt in zip("abc", PROMPTS, strict=True):
        shard(quiz, name, prompt)
    written, write = [], scan_results.write_bytes

    def fill_up(path, data):
        if len(written) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(write(path, data))

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(scan_results, "write_bytes", fill_up)
        statuses(quiz)
    scanned.clear()
    assert statuses(quiz) == ["question"] * 3
    assert len(scanned) == 1


def test_a_shard_rewritten_during_the_scan_is_named(quiz, monkeypatch):
    shard(quiz, "a", PROMPTS[0])
    scan_piece = scan_workers.scan_piece
    monkeypatch.setattr(
        scan_workers, "scan_piece", lambda *a: shard(quiz, "a", "New") and scan_piece(*a)
    )
    with pytest.raises(InputError, match=r"a\.jsonl: it changed during the scan"):
        statuses(quiz)


def test_an_error_does_not_wait_for_the_other_shards(quiz, monkeypatch):
    quiz.write("data/corpora/a.jsonl", "torn")
    shard(quiz, "endless", PROMPTS[0])
    read_piece = scan_workers.read_piece

    def endless(piece, *rest):
        return cycle(read_piece(piece, *rest))

    monkeypatch.setattr(scan_workers, "read_piece", endless)
    with pytest.raises(InputError, match=r"a\.jsonl, row 1: not valid JSON"):
        statuses(quiz)


def test_a_killed_scan_and_then_two_at_once_give_the_whole_result(quiz):
    for number in range(150):
        shard(quiz, number, PROMPTS[number % 2])
    expected = quiz.build("contamination").manifest("contamination")
    stored = quiz.project.scratch / "contamination"
    shutil.rmtree(stored)
    quiz.project.manifest_path("contamination").unlink()
    command = ["evalstrata", "stage", "contamination"]
    with subprocess.Popen(command, cwd=quiz.root) as killed:
        while killed.poll() is None and len(list(stored.glob("[!.]*"))) < 5:
            time.sleep(0.005)
        killed.kill()
    both = [subprocess.Popen(command, cwd=quiz.root, stdout=subprocess.PIPE) for _ in range(2)]
    assert all(b"from an earlier scan" in each.communicate()[0] for each in both)
    assert [each.returncode for each in both] == [0, 0]
    assert quiz.manifest("contamination") == expected


@pytest.mark.parametrize("corpus", ["elsewhere", "data/corpora/../../elsewhere", "data/corpora2"])
def test_a_corpus_that_dvc_cannot_see_needs_a_pin(quiz, corpus):
    with pytest.raises(InputError, match=r"outside data/corpora.*pin"):
        statuses(quiz.set(contamination={"corpus": corpus}))


def test_a_digest_as_the_pin_is_enforced(quiz):
    shard(quiz, "a", PROMPTS[0], folder="elsewhere")
    statuses(quiz.set(contamination={"corpus": "elsewhere", "pin": "January"}))
    quiz.set(contamination={"pin": quiz.manifest("contamination")["corpus"]["digest"]})
    assert statuses(quiz) == ["question", "clean", "clean"]
    shard(quiz, "a", PROMPTS[1], folder="elsewhere")
    with pytest.raises(InputError, match="not the pinned one"):
        statuses(quiz)


@pytest.mark.parametrize(
    "url",
    [
        "memory://key:hunter2@bucket/web",
        "memory://key:hun/hunter2@bucket/web",
        "memory://bucket/web?secret=hunter2",
        "simplecache::memory://key:hunter2@bucket/web",
    ],
)
def test_credentials_in_params_are_refused_unrepeated(quiz, url):
    with pytest.raises(InputError, match="through the environment") as refusal:
        statuses(quiz.set(contamination={"corpus": url, "pin": "1"}))
    assert "hunter2" not in str(refusal.value)


def test_a_stem_that_cannot_be_judged_is_shown_and_stays_eligible(workspace):
    stem = "Which of these is a dye?"
    workspace.source("s", [{"id": "q", "prompt": stem, "choices": ["woad", "tin"], "answer": "A"}])
    workspace.write("data/corpora/quiz.txt", f"Round one\n{stem}\n")
    workspace.build("sample")
    told = story_text(item_story(workspace.project, "q"))
    assert "unchecked: its stem is in data/corpora/quiz.txt, record 2" in told
    assert workspace.by_id("sample")["s/q"]["selected"]
