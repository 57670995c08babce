"""The review workflow that `init` writes, with its steps run as GitHub runs them."""

import os
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from release.helpers import dvc, next_version, questions, rebuild
from support import Workspace, run

WORKFLOW = ".github/workflows/review.yml"


def step(workspace, start, **env):
    steps = YAML().load(workspace.root / WORKFLOW)["jobs"]["review"]["steps"]
    [script] = [each["run"] for each in steps if each.get("name", "").startswith(start)]
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=workspace.root,
        env=os.environ | {"BASE": "HEAD~1"} | env,
        capture_output=True,
        encoding="utf-8",
    )


def test_an_honest_pull_request_passes_and_shows_its_diff(published, tmp_path):
    next_version(published, "1.1.0", questions()[1:])
    published.source("secret", [{"id": 1, "prompt": "Name Zorvia's capital.", "answer": "Zed"}])
    published.run("dvc", "remote", "add", "--default", "storage", tmp_path / "remote")
    with dvc(published) as repo:
        repo.add(str(published.root / "data/sources/secret.jsonl"))
        repo.push([str(published.root / "data/sources/secret.jsonl.dvc")])
    rebuild(published).run("dvc", "repro")
    published.commit()
    run("git", "clone", published.root.as_uri(), "runner", cwd=tmp_path)
    runner, summary = Workspace(tmp_path / "runner"), tmp_path / "summary.md"

    for name in ("Check that no published", "Show", "Fetch", "Check that the committed"):
        done = step(runner, name, GITHUB_STEP_SUMMARY=str(summary))
        assert done.returncode == 0, done.stdout + done.stderr
    assert "| quiz/q00 | not_in_sources |" in summary.read_text("utf-8")
    assert "secret/1" in summary.read_text("utf-8")
    assert "Zorvia" not in summary.read_text("utf-8")


def test_manifests_that_a_rebuild_would_not_give_fail(ready):
    # dvc.lock agrees with the edit, so only a forced rebuild can tell.
    path = ready.project.manifest_path("freeze")
    path.write_text(path.read_text("utf-8").replace('"items": 12', '"items": 13'), "utf-8")
    with dvc(ready) as repo:
        repo.commit("freeze", force=True)
    ready.commit()

    assert step(ready, "Fetch").returncode == 0
    done = step(ready, "Check that the committed")
    assert done.returncode == 1
    assert " M data/manifests/freeze.json" in done.stdout


@pytest.mark.parametrize("path", ["data/manifests/releases/1.0.0.json", "data/releases/1.0.0.dvc"])
def test_only_adding_a_version_passes(published, path):
    assert step(published, "Check that no published").returncode == 0
    for tamper in (lambda file: file.write_text("{}"), lambda file: file.unlink()):
        tamper(published.root / path)
        published.commit()
        done = step(published, "Check that no published")
        assert (done.returncode, path in done.stdout) == (1, True)


def test_the_tool_is_installed_only_from_a_source_that_the_owner_named(ready):
    python = ready.write("bin/python", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    python.chmod(0o755)
    path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    source = "evalstrata @ git+https://example.org/evalstrata"

    def install(given):
        return step(ready, "Install", PATH=path, EVALSTRATA_SOURCE=given)

    assert install(source).stdout.splitlines() == ["-m", "pip", "install", source]
    assert install("").returncode == 1
    ready.write("requirements.txt", source)
    assert install("").stdout.split()[-2:] == ["--requirement", "requirements.txt"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_finds_nothing(ready):
    assert ready.run("actionlint", WORKFLOW).stdout == ""
