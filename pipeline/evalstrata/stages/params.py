"""The params stage: a stamp per stage that changes when its params or the tool's code do."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

from evalstrata.core.dag import CODE_LINK, STAGES, STAMPS
from evalstrata.core.digests import bytes_digest, json_digest
from evalstrata.core.project import Project
from evalstrata.files.atomic import json_text, locked, write_json
from evalstrata.files.folders import files_in

_PACKAGE = Path(__file__).resolve().parents[1]


def run(project: Project) -> None:
    link_code(project)
    for stage in STAGES:
        write_json(project.root / STAMPS / f"{stage}.json", stamp(project, stage))


def stamp(project: Project, stage: str) -> dict[str, Any]:
    # Not canonical JSON: the order of sources and levels has meaning.
    params = json_text(project.params.of_stage(stage))
    follows_parent = "release.parent" in STAGES[stage].params
    return {
        "code": code_digest(),
        "params": bytes_digest(params.encode()),
        "parent": json_digest(project.parent_manifest()) if follows_parent else None,
    }


@cache
def code_digest() -> str:
    files = files_in(_PACKAGE)
    return json_digest(
        {path.relative_to(_PACKAGE).as_posix(): bytes_digest(path.read_bytes()) for path in files}
    )


def link_code(project: Project) -> None:
    """Point the project's code link at this installation, so that DVC notices an upgrade."""
    link = project.root / CODE_LINK
    if link.resolve() == _PACKAGE:
        return
    with locked(project.scratch, "code"):
        if link.is_symlink():
            link.unlink()
        elif link.exists():
            shutil.rmtree(link)
        try:
            link.symlink_to(_PACKAGE, target_is_directory=True)
        except OSError:
            # Windows grants links only in developer mode.
            shutil.copytree(_PACKAGE, link, ignore=shutil.ignore_patterns("__pycache__"))
