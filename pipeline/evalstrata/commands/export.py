"""`export`: write a release, or the pilot plan, as tasks for harnesses."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.pilot_plan import plan_path
from evalstrata.commands.versions import open_version
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Project
from evalstrata.files.atomic import PARTIAL, locked
from evalstrata.files.tables import read_json_lines
from evalstrata.release.export import TASK_FILE, task_name, write_tasks
from evalstrata.release.folders import refuse_inside_release
from evalstrata.scoring.prompts import protocol
from evalstrata.scoring.rules import scoring_rules
from evalstrata.scoring.scorers import IMPORTED

About = dict[str, Any]


def export_release(ref: str | None, output: Path, levels: Sequence[str] = ()) -> About:
    release = open_version(None, ref)
    for level in sorted({*levels} - {*release.levels}):
        raise InputError(f"The release has no level {level!r}. {suggest(level, release.levels)}")
    items = release.items.filter(
        pc.is_in(release.items["level"], pa.array(levels or release.levels))
    )
    about = {
        key: release.manifest[key] for key in ("version", "digest", "canary", "scoring", "protocol")
    }
    name = task_name(release.manifest["name"], "_".join([release.version, *levels]))
    return _export(output, items, {"task": name, **about})


def export_plan(project: Project, output: Path) -> About:
    path, params = plan_path(project), project.params
    if not path.is_file():
        raise InputError("not drawn yet. Run: evalstrata pilot plan", file=project.relative(path))
    records = [record | {"answer": record["target"] or None} for _, record in read_json_lines(path)]
    about = {
        "task": task_name(params.release.name, "pilot"),
        "version": "pilot",
        "scoring": scoring_rules((record["scorer"] for record in records), params.scoring),
        "protocol": protocol(params.pilot),
    }
    return _export(output, pa.Table.from_pylist(records), about)


def _export(output: Path, items: pa.Table, about: About) -> About:
    """Items that only a judge can score are left out: a harness would count them as wrong."""
    by_rule = [name for name, rule in about["scoring"].items() if rule["rule"] != IMPORTED]
    keyed = items.filter(items["answer"].is_valid())
    scorable = keyed.filter(pc.is_in(keyed["scorer"], pa.array(by_rule, pa.string())))
    if not len(scorable):
        raise InputError(
            "No item has a key and a scorer that a harness could apply. Ask the `input` of each "
            "item yourself, judge the replies, and give the verdicts to evalstrata score."
        )
    refuse_inside_release(output / TASK_FILE)
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL, ".", output.parent) as scratch:
        write_tasks(Path(scratch, "new"), scorable, about)
        _put_in_place(Path(scratch, "new"), output)
    return {"task": about["task"], "items": len(scorable), "left_out": len(items) - len(scorable)}


def _put_in_place(written: Path, output: Path) -> None:
    """Replace an earlier export's own files, and leave the logs that may lie beside them."""
    marker = output / ".export.lock"
    if output.exists() and not marker.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError("this exists and is no export. Name a new folder.", file=output)
    with locked(output, ".export"):
        # Removed first and written last, so that no harness can run half of each export.
        (output / TASK_FILE).unlink(missing_ok=True)
        for entry in sorted(written.iterdir(), key=lambda entry: entry.name == TASK_FILE):
            if entry.is_dir():
                shutil.rmtree(output / entry.name, ignore_errors=True)
            entry.replace(output / entry.name)
