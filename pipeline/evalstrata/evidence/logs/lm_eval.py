"""lm-evaluation-harness: `samples_<task>_<time>.jsonl`, beside `results_<time>.json`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from evalstrata.core.errors import InputError
from evalstrata.core.names import UNPARSED
from evalstrata.evidence.logs.records import (
    Record,
    identity,
    likeliest,
    option_at,
    parsed,
    split_stamp,
    texts_in,
)
from evalstrata.evidence.runs import Reading, Run, choose, decoding_settings, make_rows
from evalstrata.files.tables import read_json, read_json_lines


class _Request(Record):
    arg_0: Any
    arg_1: Any = None


class _Sample(Record):
    doc: dict[str, Any]
    target: Any = None
    arguments: dict[str, _Request] = Field(min_length=1)
    # Per request, a reply for each repeat, or a log-likelihood and whether it was the greedy one.
    resps: list[list[str | tuple[float, Any]]]
    filtered_resps: list[Any]
    filter: str = "none"
    metrics: list[str] = Field(min_length=1)


class _Task(Record):
    doc_to_text: Any = None
    num_fewshot: int | None = None


class _Totals(Record):
    model_name: str | None = None
    model_source: str | None = None
    lm_eval_version: str = ""
    system_instruction: str | None = None
    configs: dict[str, _Task] = Field(default_factory=dict)


def read_samples(path: Path, reading: Reading) -> Run:
    lines = [(row, line, parsed(_Sample, line, path, row)) for row, line in read_json_lines(path)]
    if not lines:
        raise InputError("there are no samples in it.", file=path)
    chosen = choose("filter", (sample.filter for *_, sample in lines), reading.filters, path)
    lines = [line for line in lines if line[2].filter == chosen]
    metric = choose("metric", lines[0][2].metrics, reading.metrics, path) or ""
    rows = [
        _result(sample, reading.verdict(line.get(metric), path, row, metric), metric)
        for row, line, sample in lines
    ]
    task, stamp, time = split_stamp(path.name, "samples_")
    beside = path.with_name(f"results_{stamp}.json")
    totals = parsed(_Totals, read_json(beside) if beside.is_file() else {}, beside)
    settings = next(iter(lines[0][2].arguments.values())).arg_1
    facts = {
        "source": f"lm-eval {totals.lm_eval_version}".strip(),
        "task": task,
        "time": time,
        "backend": totals.model_source,
        "prompt": _prompt(totals, task),
        "decoding": decoding_settings(settings) if isinstance(settings, dict) else "log-likelihood",
        "scorer": f"{metric},{chosen}",
        "simulated": totals.model_source == "dummy",
    }
    name = f"{task} {stamp}" if stamp else None
    return Run(reading.model_name(totals.model_name, path), name, make_rows(rows), facts)


def _prompt(totals: _Totals, task: str) -> dict[str, Any] | None:
    config = totals.configs.get(task)
    if config is None:
        return None
    template = config.doc_to_text if isinstance(config.doc_to_text, str) else None
    return {"template": template, "system": totals.system_instruction, "shots": config.num_fewshot}


def _result(sample: _Sample, verdict: bool | None, metric: str) -> dict[str, Any]:
    requests, choices = list(sample.arguments.values()), sample.doc.get("choices")
    options = [request.arg_1 for request in requests if isinstance(request.arg_1, str)]
    listed = isinstance(choices, list) and choices and all(isinstance(c, str) for c in choices)
    common = {
        # `doc_id` is a position, and with --samples not even the right one.
        **identity(sample.doc),
        "question": "\n".join(texts_in(sample.doc)),
        "shown": "\n".join([*texts_in(_messages(requests[0].arg_0)), *options]),
        "choices": choices if listed else None,
        "target": str(sample.target) if isinstance(sample.target, str | int) else None,
    }
    if options:
        return common | _picked(sample, options, verdict, metric)
    replies = [reply for request in sample.resps[:1] for reply in request if isinstance(reply, str)]
    status = UNPARSED if sample.filtered_resps[:1] == ["[invalid]"] else None
    # The harness gives one score for all repeats, so they are one result.
    reply = replies[0] if replies else None
    return common | {"reply": reply, "verdict": verdict, "status": status}


def _picked(
    sample: _Sample, options: list[str], verdict: bool | None, metric: str
) -> dict[str, Any]:
    weights = [each[0][0] for each in sample.resps if each and isinstance(each[0], tuple)]
    if metric == "acc_norm":
        # The harness divides by the option's length without the space that precedes it.
        lengths = (len(option.removeprefix(" ")) or 1 for option in options)
        weights = [weight / length for weight, length in zip(weights, lengths, strict=False)]
    target = str(sample.target).strip()
    texts = [option.strip() for option in options]
    is_index = (
        target.isascii() and target.isdigit() and len(target) < 4 and int(target) < len(texts)
    )
    gold = int(target) if is_index else texts.index(target) if target in texts else None
    # One continuation is no choice: the verdict says whether it was the greedy one.
    reply = likeliest(options, weights, gold, verdict) if len(options) > 1 else None
    return {"reply": reply, "verdict": verdict, "target": option_at(options, gold)}


def _messages(prompt: Any) -> Any:
    """For a chat API, the prompt is a list that holds the messages as JSON text."""
    if isinstance(prompt, list) and prompt:
        with suppress(ValueError, TypeError, RecursionError):
            return json.loads(json.dumps(json.loads(prompt[0]), ensure_ascii=False).encode())
    return prompt
