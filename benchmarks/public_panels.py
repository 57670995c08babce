"""A project that holds public benchmarks with their published model results."""

import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from evalstrata.commands.pilot_import import import_results
from evalstrata.core.dag import STAGES
from evalstrata.core.project import Project
from evalstrata.core.yaml import dump_yaml
from evalstrata.evidence.runs import Reading
from evalstrata.stages.build import run_stage

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared/data"

_SOURCES = {
    "gsm8k": {
        "path": "test_with_ids.jsonl",
        "fields": {
            "prompt": "question",
            "solution": "answer",
            "answer": {"from": "answer", "pattern": "#### (.*)"},
        },
        "set": {"task_type": "math", "scorer": "number"},
    },
    "cruxeval": {
        "path": "cruxeval.jsonl",
        "fields": {
            "prompt": {"template": "What does f({input}) return?"},
            "context": "code",
            "answer": "output",
        },
        "set": {"task_type": "code", "scorer": "literal"},
    },
    "mmlu_redux": {
        "path": "items.jsonl",
        "fields": {"prompt": "question", "domain": "subject"},
        "set": {"task_type": "knowledge"},
        "answer_is": "letter",
    },
}


def make_project(root: Path, sources: dict, **sections: dict) -> Project:
    root.mkdir(parents=True, exist_ok=True)
    release = {"name": "panels", "version": "1", "date": "2027-01-02", "reason": "Benchmark."}
    (root / "params.yaml").write_text(
        dump_yaml({"release": release, "sources": sources, **sections}), encoding="utf-8"
    )
    return Project(root)


def build(project: Project, until: str) -> Project:
    with redirect_stdout(StringIO()):
        for stage in STAGES:
            if stage == until or stage in STAGES[until].after:
                run_stage(project, stage)
    return project


def public_project(root: Path, data: Path, names: list[str], **sections: dict) -> Project:
    """Copy the named sets in and import their results. Labels of bad items stay outside."""
    (root / "data/sources").mkdir(parents=True)
    sources = {}
    for name in names:
        shutil.copy(data / name / _SOURCES[name]["path"], root / f"data/sources/{name}.jsonl")
        sources[name] = {**_SOURCES[name], "path": f"data/sources/{name}.jsonl"}
    project = make_project(root, sources, **sections)
    for name in names:
        import_results(project, [data / name / "results.csv.gz"], Reading(), facts={})
    return project
