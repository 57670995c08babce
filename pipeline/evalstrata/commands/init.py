"""Making a dataset repository, or bringing one up to date with this version."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pydantic import BaseModel

from evalstrata.commands.git import init_repository
from evalstrata.commands.starter import (
    NO_SOURCES,
    SCHEMA_FILE,
    Proposal,
    params_text,
    propose_sources,
    sources_text,
)
from evalstrata.core.config.params import Params
from evalstrata.core.project import Project
from evalstrata.core.yaml import dump_yaml, read_yaml
from evalstrata.files.atomic import locked, replacing, write_bytes, write_json, write_text
from evalstrata.stages.dvc_file import refreshed_pipeline
from evalstrata.stages.params import link_code

_TEMPLATES = Path(__file__).resolve().parents[1] / "templates/project"
_FOLDERS = ("sources", "corpora", "evidence", "annotations", "manifests/releases", "releases")
_LINE_LISTS = (".gitignore", ".dvcignore")


class _AnyParams(BaseModel):
    """Params that another version wrote, or that are half done, need not be valid here."""

    sources: dict[str, dict[str, Any]] | None = None


class Started(NamedTuple):
    proposals: list[Proposal]
    is_new: bool
    unwritten: str
    """Params for the user to add, since their own params.yaml is never rewritten."""


def init_project(
    folder: Path, files: Sequence[Path], encoding: str, stated: dict[str, Any]
) -> Started:
    """Every step is skipped once done, so running again finishes an interrupted start."""
    project = Project(folder.resolve())
    proposals = propose_sources(project.root, files, encoding, stated, _sources(project))
    with locked(project.scratch, "init"):
        _copy_templates(project.root)
        _start_git_and_dvc(project)
        for name in _FOLDERS:
            (path := project.root / "data" / name).mkdir(parents=True, exist_ok=True)
            if not any(path.iterdir()):
                (path / ".gitkeep").touch()
        for place, path in (copy for each in proposals for copy in each.copies.items()):
            if not (project.root / place).exists():
                with replacing(project.root / place) as partial:
                    shutil.copyfile(path, partial)
        write_json(project.root / SCHEMA_FILE, Params.model_json_schema())
        if (pipeline := refreshed_pipeline(project)) is not None:
            write_text(project.root / "dvc.yaml", dump_yaml(pipeline))
        link_code(project)
        return _write_params(project, proposals)


def _copy_templates(root: Path) -> None:
    for template in sorted(path for path in _TEMPLATES.rglob("*") if path.is_file()):
        parts = template.relative_to(_TEMPLATES).parts
        target = root.joinpath(*(part[3:] if part.startswith("dot.") else part for part in parts))
        if not target.exists():
            write_bytes(target, template.read_bytes())
        elif target.name in _LINE_LISTS:
            theirs = target.read_bytes()
            lines = [
                line
                for line in template.read_bytes().splitlines()
                if line not in theirs.splitlines()
            ]
            if any(line and not line.startswith(b"#") for line in lines):
                write_bytes(target, b"\n".join([theirs.rstrip(), *lines, b""]).lstrip())


def _start_git_and_dvc(project: Project) -> None:
    unfinished = project.scratch / "unfinished"
    if (project.root / ".dvc").is_dir() and not unfinished.exists():
        return
    from dvc.logger import set_loggers_level
    from dvc.repo import Repo

    unfinished.touch()
    init_repository(project.root)
    with set_loggers_level(logging.WARNING):
        repo = Repo.init(str(project.root), force=True)
    with repo, repo.config.edit() as config:
        config["core"].update(analytics=False, check_update=False)
    unfinished.unlink()


def _sources(project: Project) -> dict[str, dict[str, Any]]:
    path = project.root / "params.yaml"
    return (read_yaml(path, _AnyParams).sources or {}) if path.exists() else {}


def _is_covered(proposal: Proposal, paths: list[str]) -> bool:
    places = [PurePosixPath(place) for place in proposal.copies]
    return all(any(p.is_relative_to(path) or p.match(path) for path in paths) for p in places)


def _write_params(project: Project, proposals: list[Proposal]) -> Started:
    path = project.root / "params.yaml"
    if not path.exists():
        write_text(path, params_text(project.root.name, proposals))
        return Started(proposals, is_new=True, unwritten="")
    text = path.read_bytes()
    known = [str(source.get("path")) for source in _sources(project).values()]
    new = [each for each in proposals if not _is_covered(each, known)]
    if new and (empty := f"\n{NO_SOURCES}".encode()) in text:
        write_bytes(path, text.replace(empty, f"\n{sources_text(new)}".encode()))
        return Started(new, is_new=False, unwritten="")
    return Started(new, is_new=False, unwritten=sources_text(new) if new else "")
