"""The DAG under the real DVC, with a copy of the package that the tests may edit."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import evalstrata
from evalstrata.core.dag import STAGES
from support import Workspace, run

ITEMS = [
    {"id": n, "prompt": f"What is {n} + {n + 3}?", "answer": 2 * n + 3, "reasoning_steps": n % 5}
    for n in range(30)
] + [{"id": "zh", "prompt": "三加四等于几？", "answer": 7}]


def stages_run(done):
    return set(re.findall(r"Running stage '(\w+)'", done.stdout))


def is_clean(workspace):
    return json.loads(workspace.run("dvc", "status", "--json").stdout) == {}


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("first")).init()
    lines = "".join(json.dumps(item) + "\n" for item in ITEMS)
    workspace.write("data/sources/Bo's 题库.jsonl", lines)
    # Only what has no default: DVC must not miss the other sections.
    workspace.set(sources={"own": {"path": "data/sources/Bo's 题库.jsonl"}})
    assert stages_run(workspace.repro()) == {"params", *STAGES}
    workspace.commit()
    return workspace


@pytest.fixture
def built(first_build, workspace):
    shutil.copytree(first_build.root, workspace.root, symlinks=True, dirs_exist_ok=True)
    workspace.params = json.loads(json.dumps(first_build.params))
    return workspace


def test_a_build_leaves_dvc_and_git_clean(built):
    built.write("data/sources/__pycache__/x.pyc", "cache")
    assert is_clean(built)
    assert stages_run(built.repro()) == set()
    tracked = built.run("git", "ls-files").stdout.splitlines()
    assert {f"data/manifests/{stage}.json" for stage in STAGES} <= set(tracked)
    assert not [path for path in tracked if path.startswith(("data/build", ".evalstrata"))]


def test_manifests_hold_no_item_text(built):
    public = [*built.root.glob("data/manifests/*.json"), *built.root.glob("reports/**/*.json")]
    assert not [path.name for path in public if "What is" in path.read_text("utf-8")]


def test_tuning_the_sample_reruns_nothing_before_it_and_shows_in_diffs(built):
    built.set(sample={"size": 10})
    assert stages_run(built.repro()) == {"params", "sample", "audit", "freeze", "report"}
    assert "sample.size" in built.run("dvc", "params", "diff").stdout
    metrics = json.loads(built.run("dvc", "metrics", "diff", "--json").stdout)
    assert {"old": 31, "new": 10, "diff": -21} in metrics["reports/metrics.json"].values()


def test_a_new_version_reruns_only_what_prints_it(built):
    built.set(release={"version": "1.0.1", "reason": "Another."})
    assert stages_run(built.repro()) == {"params", "freeze", "report"}


def test_a_misspelt_section_stops_the_build_before_any_write(built):
    before = built.manifest("freeze")
    built.set(sampel={"size": 10})
    assert "Did you mean 'sample'" in built.repro(ok=False).stderr
    assert built.manifest("freeze") == before


def test_changed_code_makes_every_stage_stale(built, tmp_path):
    package = shutil.copytree(Path(evalstrata.__file__).parent, tmp_path / "site/evalstrata")
    env = os.environ | {"PYTHONPATH": str(package.parent)}
    run("evalstrata", "stage", "params", cwd=built.root, env=env)
    assert is_clean(built)
    (package / "core/version.py").write_text('__version__ = "99.0"\n')
    assert not is_clean(built)
    assert stages_run(run("dvc", "repro", cwd=built.root, env=env)) == {"params", *STAGES}
    assert "99.0" in json.dumps(built.manifest("freeze"))
    assert is_clean(built)


def test_a_clone_elsewhere_gives_the_same_digest(built, tmp_path):
    clone = tmp_path / "另一处 far away"
    built.run("git", "-c", "core.autocrlf=true", "clone", ".", clone)
    assert (clone / "params.yaml").read_bytes() == (built.root / "params.yaml").read_bytes()
    [source] = clone.glob("data/sources/*.jsonl")
    source.write_bytes(b"".join(reversed(source.read_bytes().splitlines(keepends=True))))
    env = os.environ | {"LC_ALL": "C", "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "4242"}
    run("dvc", "repro", cwd=clone, env=env)
    assert Workspace(clone).manifest("freeze")["digest"] == built.manifest("freeze")["digest"]


def inputs(workspace):
    return {path: path.read_bytes() for path in workspace.root.glob("data/sources/*.jsonl")}


@pytest.mark.parametrize("stage", random.Random(0).sample(sorted(STAGES), 2))
def test_a_killed_build_finishes_when_run_again(built, stage):
    before = inputs(built), built.manifest("freeze")
    with subprocess.Popen(
        ["dvc", "repro", "--force"], cwd=built.root, stdout=subprocess.PIPE, start_new_session=True
    ) as build:
        next(line for line in build.stdout if f"evalstrata stage {stage}".encode() in line)
        time.sleep(0.3)
        os.killpg(build.pid, signal.SIGKILL)
    built.repro()
    assert (inputs(built), built.manifest("freeze")) == before
    assert is_clean(built)


def test_a_full_disk_is_named_and_leaves_no_half_written_table(built):
    before = built.rows("ingest")
    done = built.run("sh", "-c", "ulimit -f 2; exec evalstrata stage ingest", ok=False)
    assert "File too large" in done.stderr
    assert built.rows("ingest") == before
    assert not list(built.root.glob("data/**/*.partial"))
