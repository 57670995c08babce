import json
import shlex
import shutil

import pytest

from evalstrata.commands.publish import publish
from evalstrata.commands.versions import open_version, verify_version
from evalstrata.core.errors import InputError
from release.helpers import (
    WAIVER,
    contents,
    dvc,
    next_version,
    overwrite,
    questions,
    rebuild,
    release,
)


def refusals(workspace, waive=WAIVER):
    before = contents(workspace.root / "data")
    with pytest.raises(InputError) as refused:
        publish(workspace.project, waive)
    assert contents(workspace.root / "data") == before
    return str(refused.value).split("\n- ")[1:]


def test_the_printed_commands_share_a_version_that_plain_dvc_can_fetch(ready, tmp_path):
    ready.repro()
    built = contents(ready.root / "data/build"), ready.manifest("freeze")
    ready.run("git", "init", "--bare", tmp_path / "origin.git")
    ready.run("git", "remote", "add", "origin", tmp_path / "origin.git")
    ready.run("git", "push", "--set-upstream", "origin", "HEAD")
    branch = ready.run("git", "symbolic-ref", "HEAD").stdout.strip()
    ready.run("git", "-C", tmp_path / "origin.git", "symbolic-ref", "HEAD", branch)

    printed = ready.cli("publish", "--waive", WAIVER).stdout
    for line in printed.partition("To share it:\n")[2].splitlines():
        ready.run(*shlex.split(line.replace("/path/to/a/shared/folder", f"{tmp_path}/remote")))

    assert json.loads(ready.run("dvc", "status", "--json").stdout) == {}
    assert ready.run("git", "status", "--porcelain").stdout == ""
    assert (contents(ready.root / "data/build"), ready.manifest("freeze")) == built
    url, sealed = (tmp_path / "origin.git").as_uri(), contents(ready.project.releases / "1.0.0")
    ready.run("dvc", "get", url, "data/releases/1.0.0", "-o", tmp_path / "got")
    ready.run("dvc", "import", url, "data/releases/1.0.0", "-o", "imported")
    ready.cli("pull", url, "1.0.0", "-o", tmp_path / "pulled")
    for folder in (tmp_path / "got", ready.root / "imported", tmp_path / "pulled"):
        assert contents(folder) == sealed


def test_the_pointer_is_what_dvc_add_writes(published):
    before = contents(published.project.releases)
    (published.project.releases / "1.0.0.dvc").unlink()
    with dvc(published) as repo:
        repo.add(str(published.project.releases / "1.0.0"))

    assert contents(published.project.releases) == before


def test_a_release_is_read_only_and_records_its_waiver(published):
    sealed = open_version(published.project, "1.0.0")
    waiver = sealed.manifest["publication"]["waiver"]

    assert sealed.digest == open_version(published.project, None).digest
    assert waiver["reason"] == WAIVER
    assert "no pilot has covered: 12" in waiver["waived"][0]
    assert WAIVER in (sealed.folder / "README.md").read_text("utf-8")
    assert not any(path.stat().st_mode & 0o222 for path in sealed.folder.rglob("*.*"))


def test_json_output_is_only_json(ready, tmp_path):
    sealed = json.loads(ready.cli("publish", "--waive", WAIVER, "--json").stdout)
    pulled = json.loads(ready.cli("pull", ".", "1.0.0", "-o", tmp_path / "out", "--json").stdout)

    assert sealed["digest"] == pulled["digest"] == ready.manifest("freeze")["digest"]


def test_publishing_again_changes_nothing(published):
    before = contents(published.root / "data"), (published.root / "dvc.lock").read_bytes()

    assert not publish(published.project).new
    assert (contents(published.root / "data"), (published.root / "dvc.lock").read_bytes()) == before


def test_a_damaged_version_is_not_called_published(published):
    overwrite(published.project.releases / "1.0.0/items.jsonl", b"{}\n")

    with pytest.raises(InputError, match=r"changed: items\.jsonl") as refused:
        publish(published.project)
    published.run(*str(refused.value).partition("Restore it: ")[2].split())
    assert not publish(published.project).new


def test_verify_checks_a_pulled_folder_that_is_named_like_a_version(published, monkeypatch):
    pulled = shutil.copytree(published.project.releases / "1.0.0", published.root / "1.0.0")
    (pulled / "README.md").unlink()
    monkeypatch.chdir(published.root)

    assert list(map(str, verify_version(None, "1.0.0").problems)) == ["missing: README.md"]


def test_every_refusal_is_listed_at_once_and_a_waiver_passes_only_three(ready):
    ready.source("more", [{"prompt": ""}, {"prompt": "Name Zorvia's capital.", "answer": "Zed"}])
    rebuild(ready.set(release={"reason": " "}, sample={"size": 50}))

    found = refusals(ready, waive=None)
    starts = ["Neither Git nor DVC", "There is no reason", "Rows rejected", "Quotas", "New items"]
    assert [line[: len(start)] for line, start in zip(found, starts, strict=True)] == starts
    assert "data/sources/more.jsonl" in found[0]
    assert refusals(ready) == found[:2]

    rebuild(ready.set(release={"reason": "First."})).run("git", "add", "data/sources")
    assert len(publish(ready.project, WAIVER).waived) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda w: w.source("quiz", questions(5)), "data/sources"),
        (lambda w: w.set(sample={"seed": 5}), "params.yaml"),
        (lambda w: w.set(release={"version": "2"}), "params.yaml"),
        (lambda w: w.write("data/build/freeze/items.jsonl", "{}\n"), "data/build/freeze"),
        (lambda w: shutil.rmtree(w.root / "data/build/freeze"), "data/build/freeze"),
        (lambda w: (w.root / "dvc.lock").unlink(), ""),
    ],
)
def test_an_out_of_date_draft_is_refused(ready, change, named):
    change(ready)

    [refusal] = refusals(ready)
    assert "out of date" in refusal and named in refusal and "dvc repro" in refusal


def test_a_draft_built_by_other_code_is_out_of_date(ready, tmp_path):
    link, older = ready.root / ".evalstrata/code", tmp_path / "older"
    older.mkdir()
    (older / "old.py").touch()
    link.unlink()
    link.symlink_to(older)
    with dvc(ready) as repo:
        repo.commit("params", force=True)

    assert ".evalstrata/code" in refusals(ready)[0]


def test_an_input_under_dvc_counts_as_tracked_and_an_ignored_one_does_not(ready):
    ready.source("secret", [{"prompt": "Name Zorvia's capital.", "answer": "Zed"}])
    ready.write("data/sources/.gitignore", "/secret.jsonl\n")
    rebuild(ready).commit()
    assert "secret.jsonl" in refusals(ready)[0]

    with dvc(ready) as repo:
        repo.add(str(ready.root / "data/sources/secret.jsonl"))
    assert publish(rebuild(ready).project, WAIVER).items == 13


def test_an_empty_draft_is_refused(ready):
    rebuild(ready.source("quiz", [item | {"valid_until": "2020-01-01"} for item in questions()]))

    assert "no items" in refusals(ready)[0]


def test_the_audit_can_block_publishing(ready):
    rebuild(ready.set(audit={"block": ["agreement"]}))

    assert "The audit blocks it" in refusals(ready)[0]


def test_a_new_version_needs_a_reason_of_its_own(published):
    rebuild(published.set(release={"version": "1.1.0", "parent": "1.0.0"}))

    assert "still the parent version's" in refusals(published)[0]


def test_a_version_whose_record_is_lost_is_not_overwritten(published):
    shutil.rmtree(published.project.releases / "1.0.0")
    (published.project.release_manifests / "1.0.0.json").unlink()
    rebuild(published.source("quiz", questions(6)))

    assert "1.0.0.json is missing" in refusals(published)[0]


def test_a_failed_build_leaves_the_published_version_and_the_run_cache_skips_no_guard(ready):
    changed = [questions()[0] | {"answer": "21"}, *questions()[1:]]
    # The run cache now remembers a build of the changed items that passed.
    rebuild(ready.source("quiz", changed))
    release(ready.source("quiz", questions()))
    sealed = contents(ready.project.releases), contents(ready.project.release_manifests)

    failed = ready.source("quiz", changed).run("dvc", "repro", "freeze", ok=False)
    assert "1.0.0 is published, and this build differs from it (1 rekeyed)" in failed.stderr
    assert (contents(ready.project.releases), contents(ready.project.release_manifests)) == sealed

    assert release(next_version(ready, "1.0.1")).waived == []
    assert verify_version(ready.project, "1.0.0").ok


def test_a_version_is_verified_against_its_record(published):
    record = published.project.release_manifests / "1.0.0.json"
    overwrite(record, record.read_bytes().replace(WAIVER.encode(), b"Other"))

    [problem] = verify_version(None, str(published.project.releases / "1.0.0")).problems
    assert str(problem) == "changed: manifest.json"


def test_a_version_that_is_not_at_hand_says_how_to_get_it(published):
    shutil.rmtree(published.project.releases / "1.0.0")

    with pytest.raises(InputError, match=r"dvc pull data/releases/1\.0\.0\.dvc"):
        open_version(published.project, "1.0.0")
    with pytest.raises(InputError, match=r"Did you mean '1\.0\.0'"):
        open_version(published.project, "1.0")
