"""A dataset repository to test in."""

import json
import subprocess
from pathlib import Path

from evalstrata.core.dag import STAGES
from evalstrata.core.project import Project
from evalstrata.core.yaml import dump_yaml
from evalstrata.stages.build import run_stage

REPO = Path(__file__).resolve().parents[1]
SHARED = REPO.parent / "shared"
RELEASE = {"name": "demo", "version": "1.0.0", "date": "2027-01-02", "reason": "First release."}


def run(*command, cwd, ok=True, env=None):
    """Run a program. With ok=False it must fail, and without a traceback."""
    done = subprocess.run(
        [str(part) for part in command], cwd=cwd, env=env, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Workspace:
    """Stages run in this process, which is quick; `init` and `repro` use the real tools."""

    def __init__(self, root):
        self.root = root
        self.params = {"release": dict(RELEASE), "sources": {}}
        root.mkdir(parents=True, exist_ok=True)

    @property
    def project(self):
        return Project(self.root)

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def set(self, **sections):
        """Merge values into sections of params.yaml."""
        for name, values in sections.items():
            self.params[name] = {**self.params.get(name, {}), **values}
        self.write("params.yaml", dump_yaml(self.params))
        return self

    def source(self, name, items, **config):
        path = f"data/sources/{name}.jsonl"
        self.write(path, "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items))
        return self.set(sources={name: {"path": path, "license": "MIT", **config}})

    def build(self, until="report"):
        for stage in STAGES:
            if stage == until or stage in STAGES[until].after:
                run_stage(self.project, stage)
        return self

    def rows(self, stage, name="items"):
        return self.project.table(stage, name=name).to_pylist()

    def by_id(self, stage):
        return {row["id"]: row for row in self.rows(stage)}

    def manifest(self, stage):
        return self.project.manifest(stage)

    def run(self, *command, ok=True):
        return run(*command, cwd=self.root, ok=ok)

    def cli(self, *arguments, ok=True):
        return self.run("evalstrata", *arguments, ok=ok)

    def init(self):
        """Make it a Git and DVC repository. Call this before adding sources."""
        self.cli("init", ".")
        return self

    def repro(self, ok=True):
        return self.run("dvc", "repro", ok=ok)

    def commit(self, message="Update"):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-m", message)
