"""The repository's own dataset: its generator, and what each stage finds in it."""

import json
import shutil
import sys
from collections import Counter

import pytest

from support import REPO, Workspace, run


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("example"))
    shutil.copy(REPO / "params.yaml", workspace.root)
    run(sys.executable, REPO / "examples/demo/generate.py", workspace.root, cwd=REPO)
    return workspace.build()


def test_the_generator_gives_the_committed_inputs_and_digest(example):
    for folder in ("sources", "corpora", "annotations"):
        for path in (example.root / "data" / folder).iterdir():
            assert path.read_bytes() == (REPO / "data" / folder / path.name).read_bytes()
    committed = json.loads((REPO / "data/manifests/freeze.json").read_bytes())
    assert example.manifest("freeze")["digest"] == committed["digest"]


def test_each_planted_fault_is_found(example):
    dedup, audit = example.by_id("dedup"), example.by_id("audit")
    for name, row in dedup.items():
        kind, _, original = name.removeprefix("submitted/").partition("-")
        original = f"generated/{original}"
        if kind in ("repeat", "shuffled", "reworded"):
            assert (row["status"], row["match_id"]) == ("duplicate", original)
        elif kind == "lookalike":
            assert (row["status"], row["family"]) == ("kept", dedup[original]["family"])
        elif kind == "conflict":
            assert row["status"] == dedup[original]["status"] == "conflict"
    assert Counter(row["status"] for row in dedup.values())["duplicate"] == 18

    leaks = Counter(row["status"] for row in example.rows("contamination"))
    assert (leaks["question_and_answer"], leaks["question"]) == (8, 6)
    assert audit["generated/maths-en-001"]["finding"] == "wrong_key"
    assert audit["submitted/undated-berth"]["finding"] == "possibly_stale"
    assert example.by_id("sample")["submitted/expired-fare"]["reason"] == "expired"
    assert example.manifest("sample")["levels"] == {"easy": 100, "medium": 100, "hard": 100}


def test_why_shows_the_arithmetic(example):
    story = example.cli("why", "maths-en-001").stdout
    assert "reasoning_steps = 2 (derived)" in story
    assert "2 + 1 + 0 + 0 = 3, so easy" in story
