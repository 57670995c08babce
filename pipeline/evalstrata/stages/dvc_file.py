"""A project's dvc.yaml, held against the pipeline that this version needs."""

from typing import Any

from pydantic import BaseModel

from evalstrata.core.dag import CODE_LINK, pipeline
from evalstrata.core.project import Project
from evalstrata.core.yaml import read_yaml

Definitions = dict[str, dict[str, Any]]

_LISTS = ("deps", "params", "outs", "metrics", "plots")


class _DvcFile(BaseModel, extra="allow", defer_build=True):
    stages: Definitions = {}


def stage_definitions(project: Project) -> Definitions:
    return _read(project).stages


def missing_parts(project: Project) -> list[str]:
    """The stages, dependencies and outputs that dvc.yaml lacks. It may have more."""
    theirs, missing = stage_definitions(project), []
    for name, ours in _needed(project, theirs).items():
        if name not in theirs:
            missing.append(f"the {name} stage")
            continue
        for kind in _LISTS:
            have = set(map(_path, theirs[name].get(kind) or []))
            missing += [
                f"{p} in {name}.{kind}" for p in map(_path, ours.get(kind, [])) if p not in have
            ]
    return missing


def refreshed_pipeline(project: Project) -> dict[str, Any] | None:
    """Our stages, with the user's own stages and dependencies kept; None if nothing is missing."""
    if not missing_parts(project):
        return None
    file = _read(project)
    stages = dict(file.stages)
    for name, ours in _needed(project, file.stages).items():
        theirs = stages.get(name, {})
        added = [dep for dep in theirs.get("deps") or [] if (project.root / str(dep)).exists()]
        stages[name] = theirs | ours | {"deps": list(dict.fromkeys([*ours["deps"], *added]))}
    return file.model_dump() | {"stages": stages}


def _read(project: Project) -> _DvcFile:
    path = project.root / "dvc.yaml"
    return read_yaml(path, _DvcFile) if path.is_file() else _DvcFile()


def _needed(project: Project, theirs: Definitions) -> Any:
    # A repository that holds the tool's code depends on that folder, and needs no link.
    deps = map(str, theirs.get("params", {}).get("deps") or [])
    own = (dep for dep in deps if (project.root / dep / "core/dag.py").is_file())
    return pipeline(next(own, CODE_LINK))["stages"]


def _path(entry: Any) -> str:
    return str(next(iter(entry), "") if isinstance(entry, dict) else entry)
