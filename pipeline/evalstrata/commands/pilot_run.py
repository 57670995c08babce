"""`pilot run`: ask a model the planned items."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.collecting import Collection, Rows
from evalstrata.commands.pilot_plan import final_pool, plan_path, write_plan
from evalstrata.core.console import warn
from evalstrata.core.errors import InputError, listed
from evalstrata.core.ids import resolve_ids
from evalstrata.core.names import ERROR
from evalstrata.core.project import Project
from evalstrata.evidence.logs.plain import COLUMNS
from evalstrata.evidence.runs import CUT_OFF
from evalstrata.evidence.server import Reply, Request, Server, request_body
from evalstrata.evidence.store import RUNS
from evalstrata.evidence.summary import summarise
from evalstrata.files.atomic import locked
from evalstrata.files.tables import find_column, read_table
from evalstrata.scoring.judge import canonical_keys
from evalstrata.scoring.prompts import built_in_instructions_digest, protocol, render_prompts
from evalstrata.scoring.rules import scoring_rules
from evalstrata.stages.evidence import load_responses


def run_pilot(
    project: Project,
    server: Server,
    *,
    plan: Path | None = None,
    repeats: int = 1,
    name: str | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Ask what this model has not yet answered under these params, and report on the plan."""
    params = project.params
    items = _planned_items(project, plan)
    asking = protocol(params.pilot)
    asking["built_in_instructions"] = built_in_instructions_digest()
    decoding = asking.pop("decoding")
    collection = Collection(project, server, RUNS, {"prompt": asking, "decoding": decoding}, name)
    prompts = render_prompts(items, params.pilot).to_pylist()
    with collection.alone():
        wanted = _unanswered(items, repeats, collection.held())
        report = {
            "run": collection.run,
            "items": len(items),
            "requests": len(wanted),
            "already_held": len(items) * repeats - len(wanted),
            "prompt_characters": sum(len(prompts[row]) for row, _ in wanted),
        }
        if dry_run:
            return report
        requests = (
            Request(about, request_body(prompts[row], asking["system"], decoding, about["repeat"]))
            for row, about in wanted
        )
        rules = scoring_rules(pc.unique(items["scorer"]).to_pylist(), params.scoring)
        collection.ask(requests, len(wanted), _rows, source="evalstrata pilot run", scorer=rules)
    evidence = load_responses(project, items)
    for served in _other_names(evidence.runs, server.model, collection.run):
        warn(f"The server answered as {served!r}; the evidence records both names.")
    every = evidence.responses
    ours = every[(every["model"] == server.model) & (every["run"] == collection.run)]
    return report | {
        "files": collection.files,
        "failures": dict(collection.failures),
        "models": summarise(ours, items),
    }


def _planned_items(project: Project, plan: Path | None) -> pa.Table:
    """The plan gives only ids: wording and keys are the last build's, the template the params'."""
    if plan is None:
        plan = plan_path(project)
        with locked(project.scratch, "plan"):
            if not plan.is_file():
                drawn = write_plan(project)
                warn(f"There was no plan, so {drawn['items']:,} items were drawn: {drawn['plan']}")
    table = read_table(plan, expect=COLUMNS["id"]).table
    column = find_column(table.column_names, *COLUMNS["id"])
    if column is None:
        raise InputError("a plan needs an item_id column. Run: evalstrata pilot plan", file=plan)
    pool = final_pool(project)
    rows = resolve_ids(table[column], pool["id"]).index
    if gone := table[column].filter(rows < 0).to_pylist():
        warn(f"Left out {len(gone):,} planned id(s) that name no single item: {listed(gone)}.")
    items = pool.take(np.unique(rows[rows >= 0]))
    usable = canonical_keys(items, project.params.scoring).is_valid()
    if unjudged := items["id"].filter(pc.invert(usable)).to_pylist():
        warn(
            f"Left out {len(unjudged):,} item(s) with no key that their scorer can use: "
            f"{listed(unjudged)}. Have a harness or judge score them, then use pilot import."
        )
    if not usable.true_count:
        raise InputError("no item here can be asked and judged. Make a new plan.", file=plan)
    return items.filter(usable)


def _unanswered(
    items: pa.Table, repeats: int, held: pd.DataFrame
) -> list[tuple[int, dict[str, Any]]]:
    """Each request's item row and place. Those that failed before go last, lest they block."""
    places = list(zip(held["id"], held["question"], held["repeat"], strict=True))
    answered = {
        place for place, status in zip(places, held["status"], strict=True) if status != ERROR
    }
    failed = {*places} - answered
    asked = list(zip(items["id"].to_pylist(), items["question_hash"].to_pylist(), strict=True))
    wanted = [(row, (*item, repeat)) for repeat in range(repeats) for row, item in enumerate(asked)]
    return [
        (row, dict(zip(("id", "question", "repeat"), place, strict=True)))
        for row, place in sorted(wanted, key=lambda request: request[1] in failed)
        if place not in answered
    ]


def _rows(request: Request, reply: Reply) -> Rows:
    status = ERROR if reply.error else CUT_OFF if reply.cut_off else None
    return [{**request.about, "reply": reply.text, "status": status}]


def _other_names(runs: list[dict[str, Any]], model: str, run: str) -> list[str]:
    """A local server answers with whatever model it has loaded, whichever was asked for."""
    ours = (facts for facts in runs if (facts["model"], facts["run"]) == (model, run))
    names = {name for facts in ours for name in facts.get("served_as", ())}
    return sorted(name for name in names if model not in name)
