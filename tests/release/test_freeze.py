import hashlib
import json
import shutil

import pyarrow.parquet as pq
import pytest

from evalstrata.core.errors import InputError
from evalstrata.release.manifest import level_files
from evalstrata.release.store import open_release
from evalstrata.release.verify import verify_release
from evalstrata.stages.build import run_stage
from release.helpers import contents, frozen, next_version, questions
from support import Workspace


def digest(workspace):
    return workspace.manifest("freeze")["digest"]


def record(workspace):
    """Publish as far as the freeze stage can tell."""
    manifest = workspace.project.build("freeze") / "manifest.json"
    version = workspace.params["release"]["version"]
    workspace.write(f"data/manifests/releases/{version}.json", manifest.read_bytes())
    return workspace


def test_the_draft_holds_the_selected_items_whole(drafted):
    drafted.set(sample={"size": 6}).build("freeze")
    release = open_release(drafted.project.build("freeze"))

    selected = [row["id"] for row in drafted.rows("sample") if row["selected"]]
    assert release.items["id"].to_pylist() == selected == list(release.manifest["items"])
    assert len(selected) == 6
    ingested, tagged = drafted.by_id("ingest"), drafted.by_id("tag")
    for item in release.items.to_pylist():
        for name in ("prompt", "choices", "answer", "license", "file", "row", "scorer"):
            assert item[name] == ingested[item["id"]][name]
        assert item["candidate_level"] == tagged[item["id"]]["level"]
        assert dict(item["signals"]) == dict(tagged[item["id"]]["signals"])
        assert item["prompt"] in item["input"]
        assert (item["dedup_status"], item["contamination_status"]) == ("kept", "unchecked")
    assert release.manifest["rules"]["sample"]["seed"] == 17
    assert release.scoring == drafted.project.params.scoring
    assert verify_release(release.folder).problems == []


def test_the_digest_can_be_recomputed_from_its_description(drafted):
    folder, manifest = drafted.project.build("freeze"), drafted.manifest("freeze")
    covered = {
        "items": hashlib.sha256((folder / "items.jsonl").read_bytes()).hexdigest(),
        "protocol": manifest["protocol"],
        "scoring": manifest["scoring"],
    }
    text = json.dumps(covered, sort_keys=True, ensure_ascii=False, separators=(",", ":"))

    assert hashlib.sha256(text.encode()).hexdigest() == manifest["digest"]


def test_the_digest_ignores_order_file_names_and_what_a_version_is_called(tmp_path):
    items = [item | {"note": "n", "topic": "t"} for item in questions()]
    first = frozen(Workspace(tmp_path / "first"), items)
    second = Workspace(tmp_path / "second")
    lines = [json.dumps(dict(reversed(item.items()))) for item in reversed(items)]
    second.write("data/sources/Bo's 题库.jsonl", "\r\n".join(lines))
    second.set(sources={"quiz": {"path": "data/sources/Bo's 题库.jsonl", "license": "MIT"}})
    second.set(release={"name": "b", "version": "9", "date": "2028-05-05", "reason": "Other."})

    one, other = first.manifest("freeze"), second.build("freeze").manifest("freeze")
    assert [one[key] for key in ("digest", "canary", "items")] == [
        other[key] for key in ("digest", "canary", "items")
    ]


def test_the_manifest_does_not_depend_on_how_parquet_is_written(drafted, monkeypatch):
    folder = drafted.project.build("freeze")
    before, manifest = contents(folder), drafted.manifest("freeze")
    write = pq.write_table
    monkeypatch.setattr(pq, "write_table", lambda table, path, **_: write(table, path, 2))
    run_stage(drafted.project, "freeze")

    assert contents(folder)["items.parquet"] != before["items.parquet"]
    assert contents(folder)["manifest.json"] == before["manifest.json"]
    assert drafted.manifest("freeze") == manifest


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda w: w.source("quiz", [questions()[0] | {"answer": "21"}, *questions()[1:]]), "1 re"),
        (lambda w: w.source("quiz", questions()[1:]), "1 removed"),
        (lambda w: w.set(pilot={"system": "Be brief."}), "protocol.system changed"),
        (lambda w: w.set(scoring={"scorers": {"number": {"tolerance": 0.1}}}), "scoring.number"),
    ],
)
def test_a_published_version_refuses_other_content(drafted, change, named):
    before = contents(record(drafted).project.build("freeze"))
    change(drafted)

    with pytest.raises(InputError, match=f"1.0.0 is published.*{named}.*release.reason"):
        drafted.build("freeze")
    assert contents(drafted.project.build("freeze")) == before
    assert not list(drafted.root.rglob("*.partial"))
    assert (
        digest(next_version(drafted, "1.1.0").build("freeze"))
        != json.loads(before["manifest.json"])["digest"]
    )


def test_publishing_does_not_change_the_build(drafted):
    before = contents(drafted.root / "data/build"), drafted.manifest("freeze")
    shutil.rmtree(record(drafted).root / "data/build")
    drafted.build("freeze")

    assert (contents(drafted.root / "data/build"), drafted.manifest("freeze")) == before


def test_a_new_version_keeps_the_canary_and_says_why_items_left(drafted):
    first, items = record(drafted).manifest("freeze"), questions()
    items[1]["valid_until"] = "2020-01-01"
    second = next_version(drafted, "1.1.0", items[1:]).build("freeze").manifest("freeze")

    assert second["removed"] == {"quiz/q00": "not_in_sources", "quiz/q01": "expired"}
    assert (second["canary"], second["parent_digest"]) == (first["canary"], first["digest"])
    assert second["checks"]["unpiloted_strata"] == []
    assert sum(each["new_items"] for each in first["checks"]["unpiloted_strata"]) == 12


def test_manifests_give_away_neither_text_nor_keys(drafted):
    text = drafted.project.manifest_path("freeze").read_text("utf-8")
    entries = drafted.manifest("freeze")["items"]

    for item in open_release(drafted.project.build("freeze")).items.to_pylist():
        assert item["prompt"] not in text
        assert item["question_hash"] not in text
        assert f'"{item["id"]}": "{entries[item["id"]]}"' in text
    # Nine items share one key, and three another: nothing shows which.
    hashes = [part for entry in entries.values() for part in entry.split()[1:]]
    assert len(set(hashes)) == len(hashes) == 48


def test_the_key_hash_cannot_be_tried_without_the_question(drafted):
    before, items = drafted.manifest("freeze")["items"]["quiz/q03"].split(), questions()
    items[3]["prompt"] += "请选择。"
    after = frozen(drafted, items).manifest("freeze")["items"]["quiz/q03"].split()

    assert not set(before[1:]) & set(after[1:])


def test_a_key_that_its_scorer_cannot_use_is_pointed_out(drafted, capsys):
    frozen(drafted, [questions()[0] | {"answer": "a few", "scorer": "number"}, *questions()[1:]])

    assert drafted.manifest("freeze")["checks"]["unusable_keys"] == ["quiz/q00"]
    assert "no reply to quiz/q00 can be judged" in capsys.readouterr().err


def test_a_level_that_empties_leaves_no_file(drafted):
    assert len(drafted.manifest("freeze")["levels"]) == 3
    drafted.set(sample={"levels": {"hard": 1}}).build("freeze")

    assert list(contents(drafted.project.build("freeze") / "data")) == ["hard.parquet"]


def test_a_draft_may_be_empty(workspace):
    frozen(workspace, [item | {"valid_until": "2020-01-01"} for item in questions(2)])

    assert len(open_release(workspace.project.build("freeze")).items) == 0
    assert verify_release(workspace.project.build("freeze")).ok


def test_a_crash_while_freezing_leaves_the_last_draft(drafted, monkeypatch):
    before = contents(drafted.project.build("freeze"))
    drafted.source("quiz", questions(5)).build("audit")
    monkeypatch.setattr("evalstrata.release.write.croissant", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        run_stage(drafted.project, "freeze")
    assert contents(drafted.project.build("freeze")) == before


def test_the_release_names_the_bytes_that_were_read(drafted):
    source = drafted.root / "data/sources/quiz.jsonl"
    read = hashlib.sha256(source.read_bytes()).hexdigest()
    drafted.source("quiz", questions(3))
    run_stage(drafted.project, "freeze")

    assert drafted.manifest("freeze")["built_from"]["data/sources/quiz.jsonl"] == read


def test_level_files_stay_in_their_folder_and_apart():
    files = level_files(["../up", "Hard", "hard", "default", "困难", "a b", "a/b"])

    stems = ["___up", "Hard", "hard_", "default_", "困难", "a_b", "a_b_"]
    assert list(files.values()) == [f"data/{stem}.parquet" for stem in stems]


def test_the_card_says_when_the_pilot_was_simulated(drafted):
    card = drafted.project.build("freeze") / "README.md"
    assert "No pilot has tested" in card.read_text("utf-8")

    drafted.write("results.csv", "item_id,model,correct\nq00,toy,1\n")
    drafted.cli("pilot", "import", "results.csv", "--simulated")
    drafted.build("freeze")
    assert "no real model's results: toy" in card.read_text("utf-8")


def test_the_card_keeps_users_text_as_text(workspace):
    workspace.set(release={"reason": "<script>x</script> | [a](https://example.org)\n# Title"})
    frozen(workspace, [item | {"task_type": "<b>{{7*7}}</b>"} for item in questions(2)])
    card = (workspace.project.build("freeze") / "README.md").read_text("utf-8")

    assert "<script>" not in card and "<b>" not in card and "\n# Title" not in card
    assert r"\[a\]" in card and "{{7\\*7}}" in card
    assert workspace.manifest("freeze")["canary"] in card
