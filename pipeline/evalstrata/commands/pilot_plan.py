"""`pilot plan`: choose the items for a pilot."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.collecting import built_pool
from evalstrata.core.columns import has_label, mask
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.names import ERROR, UNRATED
from evalstrata.core.project import Project
from evalstrata.evidence.plan import draw_pilot, plan_records
from evalstrata.files.atomic import write_text
from evalstrata.stages.evidence import load_responses


def plan_path(project: Project) -> Path:
    """Under data/build, which Git ignores: a plan holds questions and keys."""
    return project.build("pilot") / "plan.jsonl"


def write_plan(
    project: Project,
    path: Path | None = None,
    per_level: int = 30,
    levels: Sequence[str] = (),
    seed: int = 0,
) -> dict[str, Any]:
    """Draw from the last build, write the plan, and report its strata."""
    path = path or plan_path(project)
    _check_target(project, path)
    known = [*project.params.difficulty.level_names, UNRATED]
    for level in sorted({*levels} - {*known}):
        raise InputError(f"There is no level {level!r}. {suggest(level, known)}")
    items = final_pool(project)
    responses = load_responses(project, items).responses
    pool = items.select(["id", "level", "task_type", "language"]).to_pandas()
    pool["piloted"] = np.isin(pool.index, responses["item"][responses["outcome"] != ERROR])
    pool = pool[pool["level"].isin(levels or known) & _in_play(items)]
    if pool.empty:
        raise InputError("No item is at the chosen levels. See the counts that dvc repro prints.")
    drawn = pool.loc[sorted(draw_pilot(pool, per_level, seed))]
    records = plan_records(items.take(drawn.index.to_numpy()), project.params.pilot)
    write_text(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    strata = drawn.groupby(["level", "task_type", "language"])["piloted"]
    tally = strata.agg(items="size", already_piloted="sum").reset_index().to_dict("records")
    return {
        "plan": project.relative(path),
        "items": len(drawn),
        "strata": sorted(tally, key=lambda stratum: known.index(stratum["level"])),
    }


def final_pool(project: Project) -> pa.Table:
    """The last build's items, with reviewers' decisions if the build got that far."""
    decided = {"calibrate": ["level", "answer", "also_accepted", "decision"]}
    built = (project.build("calibrate") / "items.parquet").is_file()
    return built_pool(project, dedup=["status"], tag=["level"], **(decided if built else {}))


def _in_play(items: pa.Table) -> Any:
    out = mask(pc.equal(items["status"], "duplicate"))
    if "decision" in items.column_names:
        out |= mask(pc.equal(items["decision"], "drop"))
    return ~(out | has_label(items["flags"], "withdrawn"))


def _check_target(project: Project, path: Path) -> None:
    """A plan may replace a plan, and nothing else."""
    if path.suffix != ".jsonl" or path.resolve().is_relative_to(project.evidence.resolve()):
        raise InputError("a plan is a .jsonl file outside data/evidence. Rename it.", file=path)
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline()
        if first and b'"metadata": {"question_hash"' not in first:
            raise InputError("this file is no plan, and would be lost. Choose another.", file=path)
