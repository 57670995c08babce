"""Proposing a source's params from its columns' names and values, for a person to review."""

import re
from typing import Any

import pyarrow.compute as pc

from evalstrata.core.columns import whole
from evalstrata.core.config.sources import NAMED_SIGNALS, ItemMapping
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.files.raw import column_key, find_column
from evalstrata.ingest.columns import Rejections
from evalstrata.ingest.fields import FILE_COLUMN, Fields
from evalstrata.ingest.items import Records
from evalstrata.ingest.keys import letter_bits
from evalstrata.ingest.lists import lettered_options
from evalstrata.ingest.metadata import COUNT
from evalstrata.ingest.propose_keys import propose_key, propose_options
from evalstrata.ingest.survey import Params, Sample, guess_by_values, take
from evalstrata.ingest.vocabulary import bare_name, named, numbered, option_columns

_CHAT = r'\[\{.*"content": .*'
_FUNCTION = r".*\b(?:def|function|fn|func)\b.*"
_CALL = "{{{code}}}\n\nWhat does this function return when called with the arguments ({{{input}}})?"
_SHAPES = {
    "valid_until": r".*\d{4}.*",
    "reviewed_on": r".*\d{4}.*",
    "reasoning_steps": COUNT,
    "hard_constraints": COUNT,
    # A list of distractors holds wrong options, which are not what this signal counts.
    "distractor_count": r"\d+",
    "task_type": r"[^\[{].{0,80}",
    "domain": r"[^\[{].{0,80}",
}
_DESCRIBING = (
    *("context", "solution", "also_accepted", "task_type", "domain", "skills", "tags", "language"),
    *("scorer", "license", "valid_until", "reviewed_on", *NAMED_SIGNALS),
)
_IN_FILE_NAME = {"split": "train|test|dev|val|valid|validation", "language": "en|zh|cn"}


def name_columns(records: Records, width: int) -> list[str]:
    """Names for the columns of a file with no header, from which the mapping follows."""
    sample = Sample(records.table.drop_columns(FILE_COLUMN))
    places = [name for name in sample.cells if name.isdigit()]
    guess = guess_by_values(sample, places)
    names = {column: field for field, columns in guess.items() for column in columns}
    if len(options := guess.get("choices", [])) > 1:
        names |= dict(zip(options, OPTION_LETTERS, strict=False))
    if places[0] not in names and sample.variety(places[0]) == 1:
        names[places[0]] = "id"
    return [names.get(str(n), f"column_{n}") for n in range(1, width + 1)]


def propose_fields(records: Records) -> Params:
    """A source's `fields`, and what else is needed to read its options."""
    sample = Sample(records.table.drop_columns(FILE_COLUMN))
    free = [path for path in sample.cells if not path.startswith(("$", "difficulty_signals"))]
    fields = _question(sample, free)
    _check_one_question_each(sample, fields)
    reading = propose_key(sample, free, fields)
    for field in _DESCRIBING:
        fitting = (c for c in named(field, free) if sample.share(c, _SHAPES.get(field, ".*")) > 0.8)
        if field not in fields and (column := next(fitting, None)):
            fields[field] = take(free, column)
    # A column may have one of our names and hold something else.
    for field, shape in _SHAPES.items():
        if (column := find_column(free, field)) and sample.share(column, shape) == 0:
            fields.setdefault(field, None)
    others = fields.get("also_accepted")
    if others and sample.share(others, r"[^\[].*;.*") > 0.1:
        fields["also_accepted"] = {"from": others, "split": ";"}
    fields |= _from_file_names(list(records.file_names.values()), fields)
    fields = _id(records, free) | fields
    inline = "choices" not in fields and _has_options_in_prompt(records, fields)
    fields = {ours: theirs for ours, theirs in fields.items() if not _is_same(ours, theirs)}
    reading |= {"options_in_prompt": True} if inline else {}
    return ({"fields": fields} if fields else {}) | reading


def _check_one_question_each(sample: Sample, fields: Params) -> None:
    for field, nested in (("prompt", r'\[\{".*\}\]'), ("choices", r'\[\[".*\]\]')):
        path = fields.get(field)
        if isinstance(path, str) and path in sample.cells and sample.share(path, nested) == 1:
            raise InputError(
                f"{path!r} seems to hold several questions in each record. Write one record for "
                "each question."
            )


def _is_same(ours: str, theirs: Any) -> bool:
    return isinstance(theirs, str) and column_key(theirs) == column_key(ours)


def _question(sample: Sample, free: list[str]) -> Params:
    prompts = named("prompt", free)
    if not prompts and len(parts := numbered("prompt", free)) > 1:
        return {"prompt": {"template": "\n".join(f"{{{part}}}" for part in take(free, *parts))}}
    if not prompts:
        return _unnamed_question(sample, free)
    prompt = take(free, prompts[0])
    fields: Params = {"prompt": _text_inside(sample, prompt)}
    take(free, fields["prompt"])
    if sample.share(prompt, _CHAT) == 1:
        return fields | _chat(sample, prompt)
    inputs = [name for name in prompts if bare_name(name) in ("input", "inputs", "输入")]
    # A column named `code` may hold no more than a serial number.
    code = [name for name in named("code", free) if sample.share(name, r".*[(=\n].*") > 0.8]
    if code and prompt in inputs and sample.share(code[0], _FUNCTION) > 0.8:
        fields["prompt"] = {"template": _CALL.format(code=take(free, code[0]), input=prompt)}
    elif not named("context", free) and (about := [c for c in inputs if c in free] or code):
        # A question is not whole without the input or code that it is about.
        fields["context"] = take(free, about[0])
    return fields | propose_options(sample, free)


def _unnamed_question(sample: Sample, free: list[str]) -> Params:
    keys, options = named("answer", free), option_columns(free)
    other_fields = ("id", "choices", *(field for field in _DESCRIBING if field != "context"))
    known = {*sample.objects, *keys, *options, *(c for f in other_fields for c in named(f, free))}
    if not (columns := [column for column in free if column not in known]):
        raise InputError("no field seems to hold a question. Name that field prompt or 题目.")
    guess = guess_by_values(sample, columns)
    if keys or options:
        guess = {"prompt": guess["prompt"], "choices": options or named("choices", free)[:1]}
    return {field: take(free, *found) for field, found in guess.items() if found}


def _text_inside(sample: Sample, path: str) -> str | list[str]:
    if inner := sample.objects.get(path):
        return next(iter(named("prompt", inner)), inner)
    return f"{path}.0" if sample.share(path, r'\[".*"\]') == 1 else path


def _chat(sample: Sample, path: str) -> Params:
    """The last question of a chat, a system message before it, and the reply after it."""
    answered = sample.share(path, r'.*"role": "assistant"(?!.*"role": "user").*') == 1
    fields = {"prompt": f"{path}.{-2 if answered else -1}.content"}
    if sample.share(path, r'\[\{(?:(?!"role": ).)*"role": "system".*') == 1:
        fields["context"] = f"{path}.0.content"
    if answered and not named("answer", sample.cells):
        fields["answer"] = f"{path}.-1.content"
    return fields


def _id(records: Records, free: list[str]) -> Params:
    for column in named("id", (path for path in free if path in records.table.column_names)):
        in_files = pc.binary_join_element_wise(records.files, whole(records.table[column]), "/")
        filled = len(in_files) - in_files.null_count
        # A few repeats are mistakes, to be reported. Many mean that this is no id.
        if pc.count_distinct(in_files).as_py() >= 0.9 * filled or (column == "id" and filled < 20):
            return {"id": column}
    return {"id": None} if any(column_key(path) == "id" for path in free) else {}


def _from_file_names(names: list[str], fields: Params) -> Params:
    """What differs between files' names is their subject, or else their split or language."""
    words = [re.split(r"(?<=[_\-. ])|(?=[_\-. ])", name) for name in names]
    if len(names) < 2:
        return {}
    before, after = (
        next((n for n, column in enumerate(zip(*side, strict=False)) if len(set(column)) > 1), 0)
        for side in (words, [each[::-1] for each in words])
    )
    prefix, suffix = "".join(words[0][:before]), "".join(words[0][len(words[0]) - after :])
    pattern = f"^{re.escape(prefix)}(.+){re.escape(suffix)}$".replace(r"\-", "-")
    parts = [match[1] if (match := re.search(pattern, name)) else "" for name in names]
    kinds = (
        kind for kind, known in _IN_FILE_NAME.items() if all(re.fullmatch(known, p) for p in parts)
    )
    field = next(kinds, "domain")
    if field in fields or not all(parts) or any(re.search(r"^\d|-of-", part) for part in parts):
        return {}
    return {field: {"from": FILE_COLUMN, "pattern": pattern} if prefix or suffix else FILE_COLUMN}


def _has_options_in_prompt(records: Records, fields: Params) -> bool:
    """True if keys are letters and the prompts that go with them end in lettered options."""
    table = records.table.take(Sample.rows(len(records.table)))
    mapping = ItemMapping.model_validate({"fields": fields})
    cells = Fields(table, mapping, Rejections(len(table)))
    pairs = zip(cells.text("prompt").to_pylist(), cells.text("answer").to_pylist(), strict=True)
    lettered = [
        prompt for prompt, key in pairs if prompt and key and 0 < letter_bits(key) < 1 << 20
    ]
    return 0.5 * len(lettered) < sum(bool(lettered_options(prompt)) for prompt in lettered)
