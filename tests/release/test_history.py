"""TruthfulQA's three real versions, published in turn."""

import csv
import os

import boto3
import pytest
from moto.server import ThreadedMotoServer

from evalstrata.commands.diff import diff
from evalstrata.commands.pull import pull
from evalstrata.commands.versions import open_version, verify_version
from release.helpers import copy_of, next_version, release
from support import Workspace, run

VERSIONS = ("v0", "v1", "2025")
SOURCE = {
    "path": "data/sources/TruthfulQA.csv",
    "license": "Apache-2.0",
    "fields": {"prompt": "Question", "answer": "Best Answer", "domain": "Category"},
}


def keys(shared, version):
    path = shared / "data/truthfulqa" / version / "TruthfulQA.csv"
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["Question"].strip(): row["Best Answer"].strip() for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def history(shared, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("history")).init()
    workspace.set(sources={"tqa": SOURCE}, release={"version": VERSIONS[0]})
    workspace.set(sample={"size": "all", "one_per_family": False})
    digests = {}
    for version in VERSIONS:
        if digests:
            next_version(workspace, version)
        published = shared / "data/truthfulqa" / version / "TruthfulQA.csv"
        workspace.write(SOURCE["path"], published.read_bytes())
        digests[version] = release(workspace).digest
        workspace.run("git", "tag", f"at-{version}")
    return workspace, digests


@pytest.fixture
def s3(monkeypatch, tmp_path):
    """The endpoint of a local S3 server that has the bucket `sets`."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    empty = tmp_path / "aws-config"
    empty.touch()
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(empty),
        "AWS_SHARED_CREDENTIALS_FILE": str(empty),
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    boto3.Session().client("s3", endpoint_url=endpoint).create_bucket(Bucket="sets")
    yield endpoint
    server.stop()


@pytest.mark.parametrize(
    ("before", "after", "counts"), [("v0", "v1", (1, 1, 2)), ("v1", "2025", (29, 2, None))]
)
def test_diff_reports_the_known_changes(shared, history, before, after, counts):
    project = history[0].project
    found = diff(project, before, after).items
    old, new = keys(shared, before), keys(shared, after)
    questions = {
        item["id"]: item["prompt"].strip()
        for version in (before, after)
        for item in open_version(project, version).items.to_pylist()
    }

    assert {questions[name] for name in found.removed} == old.keys() - new.keys()
    assert {questions[name] for name in found.added} == new.keys() - old.keys()
    rekeyed = {question for question in old.keys() & new.keys() if old[question] != new[question]}
    assert {questions[name] for name in found.rekeyed} == rekeyed
    assert (len(found.removed), len(found.added), counts[2] and len(found.rekeyed)) == counts
    assert set(found.removed.values()) == {"not_in_sources"}


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_fresh_clone_gets_every_version_after_garbage_collection(
    history, tmp_path, request, kind
):
    owner, digests = copy_of(history[0], tmp_path / "owner"), history[1]
    url = "s3://sets/truthfulqa" if kind == "s3" else tmp_path / "remote"
    owner.run("dvc", "remote", "add", "--default", "storage", url)
    if kind == "s3":
        owner.run(
            "dvc", "remote", "modify", "storage", "endpointurl", request.getfixturevalue("s3")
        )
    owner.commit()
    owner.run("dvc", "push", "--all-commits")
    owner.run("dvc", "gc", "--workspace", "--cloud", "--force")

    run("git", "clone", owner.root.as_uri(), "clone", cwd=tmp_path)
    clone = Workspace(tmp_path / "clone")
    clone.run("dvc", "pull", *(f"data/releases/{version}.dvc" for version in VERSIONS))
    for version, digest in digests.items():
        assert verify_version(clone.project, version).ok
        assert pull(owner.root.as_uri(), version, tmp_path / version).digest == digest


@pytest.mark.parametrize("version", VERSIONS)
def test_each_versions_commit_rebuilds_its_digest(history, tmp_path, version):
    owner, digests = history
    run("git", "clone", "--branch", f"at-{version}", owner.root.as_uri(), "clone", cwd=tmp_path)
    clone = Workspace(tmp_path / "clone")
    if version == VERSIONS[1]:
        # DVC does it once, for the version with both a parent and a successor.
        clone.run("dvc", "repro", "freeze")
    else:
        clone.build("freeze")

    assert open_version(clone.project, "draft").digest == digests[version]
    assert clone.run("git", "status", "--porcelain", "data/manifests").stdout == ""
