"""A release in the real `datasets` and mlcroissant, which DATASETS_PYTHON must have."""

import json
import os
import shutil
import sys

import pytest

from evalstrata.release.store import open_release
from release.helpers import frozen, questions
from support import run

pytestmark = pytest.mark.live

LOAD = """
import datasets, json, sys
print(json.dumps([datasets.load_dataset(*given, split="test").to_list()
                  for given in json.loads(sys.argv[1])]))
"""
RECORDS = """
import json, mlcroissant, sys
dataset = mlcroissant.Dataset(jsonld=sys.argv[1])
issues = dataset.metadata.issues
print(json.dumps([[*issues.errors, *issues.warnings], list(dataset.records("items"))],
                 default=bytes.decode))
"""


@pytest.fixture
def python(tmp_path):
    def call(script, argument):
        env = os.environ | {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
        program = os.environ.get("DATASETS_PYTHON", sys.executable)
        return run(program, "-c", script, argument, cwd=tmp_path, env=env)

    return call


def load(python, *arguments):
    return json.loads(python(LOAD, json.dumps(arguments, default=str)).stdout)


def test_datasets_loads_the_whole_and_each_level(published, python):
    release = open_release(published.project.releases / "1.0.0")
    whole, *levels = load(python, [release.folder], *([release.folder, n] for n in release.levels))

    lines = (release.folder / "items.jsonl").read_bytes().splitlines()
    items = [json.loads(line) | {"canary": release.manifest["canary"]} for line in lines]
    assert sorted(whole, key=lambda item: item["id"]) == items
    assert levels == [[item for item in items if item["level"] == n] for n in release.levels]


def test_two_versions_never_share_a_cache_entry(drafted, python, tmp_path):
    first = shutil.copytree(drafted.project.build("freeze"), tmp_path / "one/release")
    frozen(drafted, [questions()[0] | {"answer": "21"}, *questions()[1:]])
    second = shutil.copytree(drafted.project.build("freeze"), tmp_path / "two/release")

    loaded = load(python, [first], [second], [first, "easy"], [second, "easy"])
    assert [rows[0]["answer"] for rows in loaded] == ["20", "21", "20", "21"]


def test_levels_of_any_name_load(drafted, python):
    low, middle, _ = sorted({row["score"] for row in drafted.rows("tag")})
    drafted.set(difficulty={"levels": {"no": low, "1": middle, "很.难": None}}).build("freeze")
    release = open_release(drafted.project.build("freeze"))
    names = [
        name[len("data/") : -len(".parquet")] for name in release.manifest["level_files"].values()
    ]

    loaded = load(python, *([release.folder, name] for name in names))
    assert [rows[0]["level"] for rows in loaded] == ["no", "1", "很.难"]


def test_croissant_is_valid_and_its_records_load(published, python):
    release = open_release(published.project.releases / "1.0.0")
    done = python(RECORDS, release.folder / "croissant.json")
    issues, records = json.loads(done.stdout)

    assert issues == []
    assert "WARNING" not in done.stderr
    for name in ("id", "prompt", "answer", "score", "choices"):
        assert [record[f"items/{name}"] for record in records] == release.items[name].to_pylist()
