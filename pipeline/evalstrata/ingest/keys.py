"""Reading the key of an item with options: a letter, an option's text, or its number."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import mask
from evalstrata.core.config.sources import AnswerIs
from evalstrata.core.errors import InputError
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.files.grid import is_blank
from evalstrata.ingest.columns import (
    Rejections,
    any_entry,
    entries,
    lengths,
    per_value,
    present,
    replaced,
    shown,
    trimmed,
)
from evalstrata.ingest.lists import LABEL, letter_index

# Per item, one bit for each option that its key picks; 0 if the key cannot be read that way.
Picks = NDArray[np.int64]

_BETWEEN = re.compile(r"[\s,;/|、&+()\[\]]+|\band\b|[和与及]")
_MARKS = {"1": 1, "1.0": 1, "true": 1, "0": 0, "0.0": 0, "false": 0}
_MOST = len(OPTION_LETTERS)
# A rival reading is dismissed only if it is this many times worse where the two can be told apart.
_CLEAR_MARGIN = 10
_MEANINGS: dict[AnswerIs, str] = {
    "letter": "a letter",
    "text": "an option's text",
    "index0": "a number from 0",
    "index1": "a number from 1",
}


class AmbiguousKeysError(InputError):
    """A source's keys can be read in two ways that disagree."""

    def __init__(self, problem: str, index: int) -> None:
        super().__init__(problem)
        self.index = index


def option_keys(
    keys: pa.Array, choices: pa.Array, answer_is: AnswerIs | None, rejections: Rejections
) -> pa.Array:
    """Each key as sorted letters. `keys` holds a list per item, since several may be right."""
    parts = _Parts(keys, choices)
    if answer_is:
        picks = parts.picks(answer_is)
    else:
        picks, answer_is = _best_picks({way: parts.picks(way) for way in _MEANINGS}, parts)
    meaning = f" when read as {_MEANINGS.get(answer_is, answer_is)}" if picks.any() else ""
    rejections.add(
        present(choices) & any_entry(parts.owners, len(keys)) & (picks == 0),
        lambda row: (
            f"the key {shown(parts.written, row)} names none of its "
            f"{len(choices[row])} options{meaning}. Correct it, or the source's answer_is."
        ),
    )
    rejections.add((picks & parts.blank_options) > 0, "its key names a blank option. Fill it in.")
    return per_value(pa.array(picks, mask=picks == 0), _letters, pa.string())


class _Parts:
    def __init__(self, keys: pa.Array, choices: pa.Array) -> None:
        self.texts, self.owners, self._places = entries(keys)
        self.written = pc.binary_join(keys, ", ")
        self._size = len(keys)
        options, owners, places = entries(choices)
        self._options = pc.utf8_trim_whitespace(options)
        self._counts = np.bincount(owners, minlength=self._size)
        self._starts = np.cumsum(self._counts) - self._counts
        blank = is_blank(self._options) & (places < _MOST)
        self.blank_options = np.zeros(self._size, np.int64)
        np.bitwise_or.at(self.blank_options, owners[blank], 1 << places[blank])

    def picks(self, way: AnswerIs) -> Picks:
        counts = np.minimum(self._counts[self.owners], _MOST)
        if way == "marks":
            return self._marked()
        if way == "text":
            bits = self._by_text(self.texts, counts)
        elif way == "letter":
            bits = np.array(per_value(self.texts, letter_bits, pa.int64())) | self._labelled(counts)
        else:
            first = int(way[-1])
            bits = np.array(per_value(self.texts, lambda t: _number_bits(t, first), pa.int64()))
        picks = np.zeros(self._size, np.int64)
        np.bitwise_or.at(picks, self.owners, bits)
        picks[self.owners[(bits == 0) | (bits >> counts > 0)]] = 0
        return picks

    def _marked(self) -> Picks:
        marks = np.array(per_value(self.texts, lambda t: _MARKS.get(t.lower(), -1), pa.int64()))
        picks = np.zeros(self._size, np.int64)
        np.bitwise_or.at(picks, self.owners, marks << np.minimum(self._places, _MOST))
        one_each = np.bincount(self.owners, minlength=self._size) == self._counts
        return np.where(one_each & (picks > 0), picks, 0)

    def _by_text(self, texts: pa.Array, counts: NDArray[np.int64]) -> Picks:
        bits = np.zeros(len(texts), np.int64)
        # Backwards, so that of two equal options the first is named.
        for place in reversed(range(counts.max(initial=0))):
            at = pa.array(self._starts[self.owners] + place, mask=place >= counts)
            bits[mask(pc.equal(self._options.take(at), texts))] = 1 << place
        return bits

    def _labelled(self, counts: NDArray[np.int64]) -> Picks:
        """Keys such as `B. Paris`, where letter and text agree."""
        pattern = rf"^{LABEL}\s*"
        if not pc.any(pc.match_substring_regex(self.texts.unique(), pattern + r"\S")).as_py():
            return np.zeros(len(counts), np.int64)
        bare = pc.replace_substring_regex(self.texts, pattern, "", max_replacements=1)
        label = per_value(
            self.texts,
            lambda text: 1 << letter_index(m[1] or m[2]) if (m := re.match(LABEL, text)) else 0,
            pa.int64(),
        )
        return self._by_text(bare, counts) & np.array(label)


def _best_picks(readings: dict[AnswerIs, Picks], parts: _Parts) -> tuple[Picks, AnswerIs]:
    """One reading for the whole source: the one that explains clearly more keys than any other."""
    best = max(readings, key=lambda way: np.count_nonzero(readings[way]))
    picks = readings[best]
    for rival, theirs in readings.items():
        differ = (picks > 0) & (theirs > 0) & (picks != theirs)
        only_ours, only_theirs = (picks > 0) & (theirs == 0), (picks == 0) & (theirs > 0)
        if differ.any() and only_ours.sum() <= _CLEAR_MARGIN * only_theirs.sum():
            row = int(differ.argmax())
            raise AmbiguousKeysError(
                f"the key {shown(parts.written, row)} is option {_letters(picks[row])} if it is "
                f"{_MEANINGS[best]}, and {_letters(theirs[row])} if it is {_MEANINGS[rival]}. Say "
                "which with the source's `answer_is`: letter, text, index0 or index1.",
                row,
            )
    # Letters and texts may be mixed, where a key can mean only one thing. Numbers may not.
    spelt = readings["letter"] | readings["text"]
    agreed = np.logical_and.reduce([(each == 0) | (each == spelt) for each in readings.values()])
    return np.where((picks == 0) & agreed, spelt, picks), best


def relabelled(keys: pa.Array, labels: pa.Array, rejections: Rejections) -> pa.Array:
    """Keys that give an option's own label, as the letter of that option's place."""
    names, owners, places = entries(labels)
    hit = mask(pc.equal(trimmed(names), trimmed(keys).take(owners))) & (places < _MOST)
    hits = np.bincount(owners[hit], minlength=len(keys))
    rejections.add(
        present(trimmed(keys)) & (lengths(labels) > 0) & (hits != 1),
        lambda row: f"the key {shown(keys, row)} is not the label of one option. Correct it.",
    )
    letters = pa.array(list(OPTION_LETTERS)).take(places[hit & (hits == 1)[owners]])
    return replaced(keys, hits == 1, letters)


def letter_bits(text: str) -> int:
    """For `C`, `(c)`, `Ｃ.`, `AC` and `C、A`. A word in lower case is no run of letters."""
    if len(text) > 4 * _MOST:
        return 0
    parts = _BETWEEN.split(unicodedata.normalize("NFKC", text).rstrip(".。"))
    letters = "".join(part.upper() if len(part) == 1 else part for part in parts)
    if not re.fullmatch("[A-Z]+", letters) or len(set(letters)) < len(letters):
        return 0
    return sum(1 << OPTION_LETTERS.index(letter) for letter in letters)


def _number_bits(text: str, first: int) -> int:
    parts = re.split(r"[,;、]\s*|\s+", unicodedata.normalize("NFKC", text[: 4 * _MOST]))
    if not all(re.fullmatch(r"[0-9]{1,2}(?:\.0+)?", part) for part in parts):
        return 0
    places = {int(float(part)) - first for part in parts}
    return sum(1 << place for place in places) if 0 <= min(places) <= max(places) < _MOST else 0


def _letters(bits: int) -> str:
    return "".join(letter for place, letter in enumerate(OPTION_LETTERS) if bits >> place & 1)
