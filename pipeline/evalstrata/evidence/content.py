"""Comparing the text in a log with an item's content."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from evalstrata.core.names import OPTION_LETTERS
from evalstrata.scoring.replies import holds_words

_ANCHOR = 24


def shows(item: Mapping[str, Any], question: str, shown: str) -> bool:
    """Whether a result is for this item's content.

    `question` must hold the prompt. `shown` is all that a log tells of what the model saw, and
    must hold the passage and every option too. Either may be empty.
    """
    text = _spaced(f"{question} {shown}")
    parts = [item["prompt"], *([item["context"], *(item["choices"] or ())] if shown else ())]
    return all(holds_words(text, _spaced(part)) for part in parts if part)


def option_order(logged: Sequence[str], ours: Sequence[str] | None) -> str | None:
    """Our letter for each of a log's options, if it shuffled them."""
    theirs, unused = list(map(_spaced, logged)), dict(enumerate(map(_spaced, ours or ())))
    if theirs == list(unused.values()) or sorted(theirs) != sorted(unused.values()):
        return None
    order = ""
    for option in theirs:
        place = next(place for place, text in unused.items() if text == option)
        order += OPTION_LETTERS[place]
        del unused[place]
    return order


class QuestionIndex:
    """Finds the item that a text asks, for logs that lost the ids."""

    def __init__(self, items: pa.Table) -> None:
        self._items = items.select(["prompt", "context", "choices"])
        self._prompts = [_spaced(prompt) for prompt in items["prompt"].to_pylist()]
        self._by_anchor: dict[str, list[int]] = defaultdict(list)
        for row, prompt in enumerate(self._prompts):
            # Prompts often share their opening or their ending, and seldom their middle.
            start = max(len(prompt) - _ANCHOR, 0) // 2
            self._by_anchor[prompt[start : start + _ANCHOR]].append(row)
        self._widths = {len(anchor) for anchor in self._by_anchor}

    def find(self, question: str, shown: str, hint: int) -> int:
        """The row of the fullest item that the text holds, or -1. `hint` settles a tie."""
        text = _spaced(question)
        pieces = {text[at : at + width] for width in self._widths for at in range(len(text))}
        sizes = {}
        for anchor in pieces & self._by_anchor.keys():
            for row in self._by_anchor[anchor]:
                if self._prompts[row] in text and _stands_alone(question, self._prompts[row]):
                    item = self._items.slice(row, 1).to_pylist()[0]
                    if shows(item, question, shown):
                        sizes[row] = len(item["prompt"]) + len(item["context"] or "")
        best = [row for row, size in sizes.items() if size == max(sizes.values())]
        return hint if hint in best else best[0] if len(best) == 1 else -1


def _stands_alone(question: str, prompt: str) -> bool:
    """Whether the prompt fills its lines, but for a label such as `Question:` before it.

    With no id to go by, a short question inside a longer one must not pass for it.
    """
    words = r"\s+".join(map(re.escape, prompt.split()))
    return bool(re.search(rf"(?m)(?:^|[:：])\s*{words}[ \t\r]*$", question))


def _spaced(text: str) -> str:
    return " ".join(text.split())
