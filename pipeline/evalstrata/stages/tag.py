"""The tag stage: signals, a score and a candidate level for every item."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import counts, whole
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.ids import resolve_ids
from evalstrata.core.names import UNRATED
from evalstrata.difficulty.rule import ITEM_COLUMNS, tag_items
from evalstrata.stages.build import Build
from evalstrata.stages.evidence import load_signals


def run(build: Build) -> None:
    config = build.params.difficulty
    items = build.table("ingest", [*ITEM_COLUMNS, "question_hash"])
    task_types = counts(items["task_type"])
    for task in sorted(config.rules.keys() - task_types.keys()):
        raise InputError(
            f"no item has this task_type. {suggest(task, task_types)}",
            file="params.yaml",
            field=f"difficulty.rules.{task}",
        )

    tagged = tag_items(items, config, _model_labelled(build, items))
    build.write(tagged)

    found = counts(tagged["level"])
    levels = {level: found.get(level, 0) for level in (*config.level_names, UNRATED)}
    declared = counts(whole(items["difficulty_signals"]).keys)
    unused = {name: n for name, n in declared.items() if name not in config.all_signals}
    build.finish(
        levels=config.level_names,
        signals=list(config.all_signals),
        counts={"items": len(tagged), **levels},
        origins={name: counts(tagged[f"{name}_origin"]) for name in config.all_signals},
        signals_outside_rule=unused,
        tags=counts(pc.list_flatten(tagged["tags"])),
    )
    say("tag: " + ", ".join(f"{n:,} {level}" for level, n in levels.items()))
    if unused:
        warn(f"tag: items declare {listed(unused)}, which difficulty.signals gives no points.")


def _model_labelled(build: Build, items: pa.Table) -> dict[str, pa.Array]:
    labels, digests = load_signals(build.project, items)
    for path, digest in digests.items():
        build.note_input(build.project.root / path, digest)
    columns = {}
    for signal, given in labels.groupby("signal"):
        values = np.full(len(items), None, object)
        rows = resolve_ids(pa.array(given["id"]), items["id"]).index
        values[rows] = given["value"].astype(str)
        columns[signal] = pa.array(values, pa.string())
    return columns
