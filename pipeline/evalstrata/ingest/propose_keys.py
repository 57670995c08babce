"""Proposing where a source keeps its options and its key."""

import re
from typing import Any

from evalstrata.files.raw import find_column
from evalstrata.ingest.lists import LABEL
from evalstrata.ingest.survey import Params, Sample, take
from evalstrata.ingest.vocabulary import bare_name, named, numbered, option_columns

_BRACES = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"
_KEY_PATTERNS = (
    r"####\s*(.+)",
    r"^(?:Answer|答案)[:：](.+)$",
    rf"(?s).*\\boxed\{{({_BRACES})\}}",
    r"(?s).*(?:[Aa]nswer(?: is)?\s*[:：]|[Aa]nswer is|答案[是为]?[:：])\s*([^\n]+?)[.。]?\s*$",
)
_BEFORE_ANSWER = r"(?s)^(.+?)\n(?:Answer|答案)[:：]"
_AFTER_ANSWER = r"(?s)\n(?:Answer|答案)[:：](.+)"
_MARK_LIST = r"\[[01](?:, [01])+\]"
_MARK_OBJECT = r'\{(?:"(?:[^"\\]|\\.)*+": [01](?:\.0)?(?:, )?){2,}\}'


def propose_options(sample: Sample, free: list[str]) -> Params:
    """The `fields` for options that are in one column, or in a column each."""
    if lists := named("choices", free):
        choices = _options_inside(sample, take(free, lists[0]))
        return {"choices": choices} | _own_labels(sample, lists[0], choices)
    options = option_columns(free)
    if options and (named("answer", free) or not numbered("answer", options)):
        return {"choices": take(free, *options)}
    return {}


def propose_key(sample: Sample, free: list[str], fields: Params) -> Params:
    """Add the key to `fields`, and return the params that say how to read it."""
    reading = _marked_options(sample, free, fields)
    fields |= _key(sample, free, fields)
    return reading or _right_and_wrong(free, fields)


def _own_labels(sample: Sample, path: str, choices: Any) -> Params:
    """Options may carry labels that are numbers, or out of order, and the key is then a label."""
    if choices == f"{path}.text" and f"{path}.label" in sample.cells:
        return {"option_labels": f"{path}.label"}
    labelled = choices == f"{path}.*.text" and sample.share(path, r'.*"label": ".*') == 1
    return {"option_labels": f"{path}.*.label"} if labelled else {}


def _marked_options(sample: Sample, free: list[str], fields: Params) -> Params:
    """Map options that are marked right or wrong, in a list beside them or as an object's keys."""
    if "choices" in fields:
        beside = str(fields["choices"]).rpartition(".")[0]
        paths = [p for p in free if p.rpartition(".")[0] == beside and p not in named("id", free)]
        marks = [path for path in paths if sample.share(path, _MARK_LIST) == 1]
        found = {"answer": marks[0]} if marks and beside else {}
    else:
        marks = [path for path in free if sample.share(path, _MARK_OBJECT) == 1]
        marks = [path for path in marks if re.search("target|score", path)]
        found = {"choices": f"{marks[0]}.$key", "answer": f"{marks[0]}.*"} if marks else {}
    fields |= found
    return {"answer_is": "marks"} if found else {}


def _right_and_wrong(free: list[str], fields: Params) -> Params:
    """Map options that are the key's column and some columns of wrong answers."""
    wrong = numbered("wrong_options", free)
    if "choices" in fields or not wrong or not isinstance(fields.get("answer"), str):
        return {}
    fields["choices"] = take(free, fields["answer"], *wrong)
    return {"answer_is": "text", "sort_options": True}


def _options_inside(sample: Sample, path: str) -> str | Params:
    if f"{path}.text" in sample.cells:
        return f"{path}.text"
    # Not commas, which options often hold.
    for mark in ("||", "|", ";", "；"):
        if sample.share(path, rf"(?![\[{{]|{LABEL})[^\n]*{re.escape(mark)}[^\n]*") > 0.8:
            return {"from": path, "split": mark}
    return f"{path}.*.text" if sample.share(path, r'\[\{.*"text": .*') == 1 else path


def _key(sample: Sample, free: list[str], fields: Params) -> Params:
    if "answer" in fields:
        return {}
    columns = [
        next((inner for inner in (f"{path}.value", f"{path}.text") if inner in sample.cells), path)
        for path in named("answer", free)
    ]
    if not columns:
        if several := numbered("answer", free):
            return {"answer": take(free, *several)}
        return _key_elsewhere(sample, free, fields)
    most = max(map(sample.filled, columns))
    chosen = [next(path for path in columns if sample.filled(path) >= most / 2)]
    # Some files keep the key of one kind of item in one field, and of another kind in another.
    for other in columns:
        if not any(
            any(map(all, zip(sample.cells[other], sample.cells[c], strict=True))) for c in chosen
        ):
            chosen.append(other)
    if len(chosen) == 1 and (pattern := _key_pattern(sample, chosen[0])):
        column = take(free, chosen[0])
        worked = sample.length(column) > 40 and not named("solution", free)
        return {"answer": {"from": column, "pattern": pattern}} | (
            {"solution": column} if worked else {}
        )
    return {"answer": take(free, *chosen)}


def _key_elsewhere(sample: Sample, free: list[str], fields: Params) -> Params:
    for column in named("solution", free):
        if pattern := _key_pattern(sample, column):
            return {"answer": {"from": column, "pattern": pattern}, "solution": take(free, column)}
        if sample.length(column) <= 20:
            return {"answer": take(free, column)}
    text = fields["prompt"]
    is_column = isinstance(text, str) and text in sample.cells
    if is_column and sample.share(text, rf"{_BEFORE_ANSWER}\s*\S.*") > 0.9:
        return {
            "prompt": {"from": text, "pattern": _BEFORE_ANSWER},
            "answer": {"from": text, "pattern": _key_pattern(sample, text) or _AFTER_ANSWER},
        }
    if (a := find_column(free, "a")) and bare_name(str(text)) == "q":
        return {"answer": take(free, a)}
    letters = [path for path in free if "choices" in fields and sample.holds_letters(path)]
    return {"answer": take(free, letters[0])} if letters else {}


def _key_pattern(sample: Sample, column: str) -> str | None:
    values = sample.values(column)
    for pattern in _KEY_PATTERNS:
        if sum(bool(re.search(pattern, value[-2000:])) for value in values) >= 0.9 * len(values):
            return pattern
    return None
