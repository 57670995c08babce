"""`label`: have a model estimate the signals that items lack."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.commands.collecting import Collection, Rows, built_pool
from evalstrata.core.columns import mask
from evalstrata.core.config.difficulty import DifficultyConfig, SignalRule
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Project
from evalstrata.evidence import labelling
from evalstrata.evidence.server import Reply, Request, Server, request_body
from evalstrata.evidence.store import SIGNALS
from evalstrata.evidence.tying import Problems
from evalstrata.scoring.prompts import protocol
from evalstrata.stages.evidence import load_signals, still_current


def label_signals(
    project: Project,
    server: Server,
    *,
    signals: Sequence[str] = (),
    limit: int | None = None,
    again: bool = False,
    strict_json: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """One request per item, for all its missing signals. `again` also replaces others' labels."""
    config = project.params.difficulty
    names = _signal_names(config, signals)
    if not {*names} <= {*project.manifest("tag")["signals"]}:
        raise InputError("The signals have changed since the last build. Run: dvc repro")
    items = built_pool(project, dedup=["status"], tag=[f"{name}_origin" for name in names])
    decoding = protocol(project.params.pilot)["decoding"]
    asking = {"prompt": labelling.PROMPT, "rubric": _rubrics(config), "decoding": decoding}
    collection = Collection(
        project, server, SIGNALS, asking | {"strict_json": strict_json}, "label"
    )
    outcomes: Counter[tuple[str, bool]] = Counter()

    def rows_of(request: Request, reply: Reply) -> Rows:
        if reply.text is None:
            return []
        about = dict(request.about)
        # The last digit of a cut-off reply may not be the last of its number.
        text = reply.text.rstrip("0123456789") if reply.cut_off else reply.text
        labels = labelling.read_labels(text, about.pop("signals"))
        outcomes.update((name, value is not None) for name, value in labels.items())
        return [about | {"signal": n, "value": v, "reply": reply.text} for n, v in labels.items()]

    with collection.alone():
        current = still_current(collection.held(), items, Problems())
        done = current if again else pd.concat([current, load_signals(project, items)[0]])
        missing = dict(sorted(_missing(items, config, names, done).items())[:limit])
        report: dict[str, Any] = {"requests": len(missing)}
        if dry_run:
            return report
        requests = _requests(items, missing, decoding, strict_json)
        collection.ask(requests, len(missing), rows_of, origin="model-labelled")
    return report | {
        "files": collection.files,
        "failures": dict(collection.failures),
        "signals": [
            {"signal": name, "labelled": outcomes[name, True], "unusable": outcomes[name, False]}
            for name in names
        ],
    }


def _signal_names(config: DifficultyConfig, wanted: Sequence[str]) -> list[str]:
    rules = config.all_signals
    for name in wanted:
        if name not in rules:
            raise InputError(f"There is no signal {name!r}. {suggest(name, rules)}")
    described = [name for name in wanted or rules if rules[name].describe(name)]
    if not described or len(described) < len(wanted):
        name = next((name for name in wanted or rules if name not in described), "NAME")
        raise InputError(
            "say what this signal measures, so that a model can estimate it.",
            file="params.yaml",
            field=f"difficulty.signals.{name}.rubric",
        )
    return list(dict.fromkeys(described))


def _rubrics(config: DifficultyConfig) -> list[str]:
    rules = [pair for task in (None, *config.rules) for pair in config.signals_for(task).items()]
    return sorted(
        {labelling.rubric_line(name, rule) for name, rule in rules if rule.describe(name)}
    )


def _missing(
    items: pa.Table, config: DifficultyConfig, names: list[str], done: pd.DataFrame
) -> dict[int, dict[str, SignalRule]]:
    """By item row, the signals of its rule that it neither declares nor lets one derive."""
    missing: dict[int, dict[str, SignalRule]] = defaultdict(dict)
    tasks = items["task_type"].to_pylist()
    kept = ~mask(pc.equal(items["status"], "duplicate"))
    for name in names:
        unknown = mask(pc.equal(items[f"{name}_origin"].fill_null("model"), "model"))
        labelled = pa.array(done["id"][done["signal"] == name], pa.string())
        for row in np.flatnonzero(kept & unknown & ~mask(pc.is_in(items["id"], labelled))).tolist():
            rule = config.signals_for(tasks[row]).get(name)
            if rule and rule.describe(name):
                missing[row][name] = rule
    return missing


def _requests(
    items: pa.Table,
    missing: dict[int, dict[str, SignalRule]],
    decoding: dict[str, Any],
    strict_json: bool,
) -> Iterator[Request]:
    for row, signals in missing.items():
        item = items.slice(row, 1).to_pylist()[0]
        body = request_body(labelling.label_prompt(item, signals), None, decoding)
        if strict_json:
            body["response_format"] = labelling.response_format(signals)
        yield Request(
            {"id": item["id"], "question": item["question_hash"], "signals": signals}, body
        )
