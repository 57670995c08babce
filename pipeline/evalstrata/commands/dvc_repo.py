"""What publishing asks of DVC, in steps that survive a kill or a full disk.

`dvc add`, `dvc commit` and even `dvc status` rewrite pointers, dvc.lock and DVC's own lock table
in place, and a cut-off write stops every later DVC command. So DVC computes, and we write.
"""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.repo.graph import collect_pipeline
from dvc.stage.serialize import to_single_stage_file
from dvc.utils.serialize import dumps_yaml

from evalstrata.core.errors import InputError
from evalstrata.core.project import Project
from evalstrata.files.atomic import replacing
from evalstrata.stages.params import link_code

# Publishing changes what these two depend on, but never what they would write.
_GUARDED = ("params", "freeze")


class DvcRepo:
    def __init__(self, project: Project, repo: Any) -> None:
        self._project = project
        self._repo = repo

    @property
    def has_remote(self) -> bool:
        return bool(self._repo.config["core"].get("remote"))

    def tracked_paths(self) -> list[Path]:
        """The files and folders whose content DVC stores."""
        return [Path(out.fs_path) for out in self._repo.index.outs if out.use_cache]

    def changes(self) -> list[str]:
        """The paths that `dvc status` would list for the draft and everything before it."""
        changed = []
        for stage in collect_pipeline(self._stage("freeze"), self._repo.index.graph):
            entries = [*([] if stage.frozen else stage.deps), *stage.outs]
            changed += [Path(entry.fs_path) for entry in entries if entry.status()]
            changed += [Path(stage.path)] if stage.changed_stage() else []
        return list(dict.fromkeys(map(self._project.relative, changed)))

    def store(self, content: Path, pointer: Path) -> str:
        """Copy a folder into DVC's cache, and return the text of a pointer to it."""
        stage = self._repo.stage.create(
            single_stage=True,
            validate=False,
            fname=str(pointer),
            wdir=str(pointer.parent),
            outs=[pointer.stem],
        )
        [out] = stage.outs
        stored = out.transfer(str(content), update=True, no_progress_bar=True)
        # DVC logs a file that it fails to copy, and carries on.
        hashes = [stored.hash_info, *(file_hash for _, _, file_hash in stored)]
        if not all(out.cache.exists(each.value) for each in hashes):
            raise InputError("DVC could not copy the release into its cache. Free some disk space.")
        return dumps_yaml(to_single_stage_file(stage))

    def note_records(self) -> None:
        """Tell dvc.lock that the draft has passed the guard with the records as they now are."""
        stages = list(map(self._stage, _GUARDED))
        records = self._project.release_manifests
        deps = [dep for stage in stages for dep in stage.deps if Path(dep.fs_path) == records]
        if not any(dep.status() for dep in deps):
            return
        for dep in deps:
            dep.save()
        lock = self._project.root / "dvc.lock"
        with replacing(lock) as partial:
            shutil.copyfile(lock, partial)
            Lockfile(self._repo, str(partial)).dump_stages(stages)

    def _stage(self, name: str) -> Any:
        # Not by a target, which DVC would resolve against the working directory and split at @.
        file = self._project.root / "dvc.yaml"
        for stage in self._repo.index.stages:
            if Path(stage.path) == file and stage.name == name:
                return stage
        raise InputError(f"has no {name} stage. Run: evalstrata init .", file="dvc.yaml")


@contextmanager
def open_dvc(project: Project) -> Iterator[DvcRepo]:
    """Open the project's DVC repository, and keep other DVC commands out meanwhile."""
    link_code(project)
    # DVC narrates on standard output, where it would spoil `--json`.
    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with Repo(str(project.root)) as repo, lock_repo(repo):
            yield DvcRepo(project, repo)
    except DvcException as error:
        raise InputError(f"DVC stopped: {error}") from error
    except sqlite3.OperationalError as error:
        raise InputError(
            f"DVC could not update its database ({error}). Free some disk space, and run again."
        ) from error
