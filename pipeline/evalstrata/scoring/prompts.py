"""The text that a model is asked."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import whole
from evalstrata.core.config.pilot import PLACEHOLDER, PilotConfig
from evalstrata.core.digests import json_digest
from evalstrata.core.names import OPTION_LETTERS

_ANSWER_FORMS = {
    "exact": ("your answer, with no explanation", "你的答案，不加解释"),
    "number": ("a single number", "一个数"),
    "choice": ("the letter of the correct option", "正确选项的字母"),
    "multi_select": ("the letters of all correct options", "所有正确选项的字母"),
    "literal": ("a Python literal", "一个 Python 字面量"),
    "math": ("the result in LaTeX", "用 LaTeX 写出的结果"),
}
_INSTRUCTIONS = {
    **{
        name: f'End your reply with a line that has "Answer:" followed by {english}.'
        for name, (english, _) in _ANSWER_FORMS.items()
    },
    **{
        f"{name}.zh": f"请在回答的最后一行写“答案：”，后面接{chinese}。"
        for name, (_, chinese) in _ANSWER_FORMS.items()
    },
    **dict.fromkeys(("json", "json_schema"), "Give your answer as JSON."),
    **dict.fromkeys(("json.zh", "json_schema.zh"), "请用 JSON 给出答案。"),
}
_TEXT = pa.large_string()


def render_prompts(items: pa.Table, config: PilotConfig) -> pa.Array:
    """Fill the template for each item. An item's own braces are never expanded."""
    values = {
        "prompt": _text(items["prompt"]),
        "context": _text(items["context"]),
        "choices": _lettered(items["choices"].combine_chunks()),
        "instruction": _instructions(items, config),
    }
    message = pa.repeat(pa.scalar("", _TEXT), len(items))
    for paragraph in config.template.split("\n\n"):
        parts = PLACEHOLDER.split(paragraph)
        filled = _joined(*(values[part] if i % 2 else part for i, part in enumerate(parts)))
        longer = pc.if_else(_is_empty(message), filled, _joined(message, "\n\n", filled))
        fixed_length = len("".join(parts[::2]).encode()) if len(parts) > 1 else -1
        message = pc.if_else(pc.equal(pc.binary_length(filled), fixed_length), message, longer)
    return message.cast(pa.string())


def protocol(config: PilotConfig) -> dict[str, Any]:
    """The params that bear on scores."""
    decoding = config.model_dump(include={"temperature", "max_tokens", "seed"})
    return {
        "template": config.template,
        "instructions": dict(sorted(config.instructions.items())),
        "system": config.system,
        "decoding": {**decoding, **dict(sorted(config.extra_body.items()))},
    }


def built_in_instructions_digest() -> str:
    """Tells apart runs made before and after a change to our own wording.

    A release needs none: its digest covers each rendered prompt, and so only the wording it uses.
    """
    return json_digest(_INSTRUCTIONS)[:12]


def _lettered(choices: pa.ListArray) -> pa.Array:
    counts = pc.list_value_length(choices).fill_null(0).to_numpy()
    ends = np.cumsum(counts, dtype=np.int64)
    places = np.arange(counts.sum()) - np.repeat(ends - counts, counts)
    letters = pa.array(list(OPTION_LETTERS), _TEXT).take(places)
    lines = _joined(letters, ". ", _text(choices.flatten()))
    lists = pa.LargeListArray.from_arrays(np.concatenate([[0], ends]), lines)
    return pc.binary_join(lists, pa.scalar("\n", _TEXT))


def _instructions(items: pa.Table, config: PilotConfig) -> pa.Array:
    kinds = _joined(_text(items["scorer"]), ".", _text(items["language"])).dictionary_encode()
    texts = []
    for kind in kinds.dictionary.to_pylist():
        scorer, _, language = kind.rpartition(".")
        names = (kind, f"{scorer}.{language[:2].lower()}", scorer)
        tables = (config.instructions, _INSTRUCTIONS)
        texts.append(next((table[n] for table in tables for n in names if n in table), ""))
    return pa.array(texts, _TEXT).take(kinds.indices)


def _text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return whole(column.cast(_TEXT).fill_null(""))


def _joined(*parts: pa.Array | str) -> pa.Array:
    typed = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*typed)


def _is_empty(text: pa.Array) -> pa.Array:
    return pc.equal(pc.binary_length(text), 0)
