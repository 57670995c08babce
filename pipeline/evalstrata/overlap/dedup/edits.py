"""Telling a change of wording from a change of question.

Two long texts with one telling key are rarely two questions, so a short edit is idle unless its
words weigh enough. A word weighs by its kind and by its place: what is asked for stands next to the
asking word, or is something that the setting has named. Where no numbers pin a problem down, any
word of a short question may be its subject.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.columns import Mask
from evalstrata.overlap.dedup import reading
from evalstrata.text.kernels import Array, helper, kernel
from evalstrata.text.tokens import Tokens

# An edit changes the question if its heaviest words out and in add up to _DECISIVE.
_SLIGHT, _PLAIN, _CONTRASTING, _ASKED_FOR, _DECISIVE = range(5)
# Tokens on either side of one edit. Two equal tokens end it.
_LONGEST_EDIT = 8
# More words of weight than this in one edit state a new fact, such as a distractor.
_MOST_WEIGHTY = 4
# Tokens that say what is asked for, on each side of the asking word.
_FOCUS = 2
# A sentence this short with no number, such as "The animal is a cat.", is there for its words.
_TERSE = 7
# A longer question holds its own setting.
_BARE_QUESTION = 25
_FEWEST_NUMBERS = 2
_SHORTEST_MISSPELT = 4
_FURTHEST_MENTION = 2000
_LETTERS = 26
_NEGATING = tuple(
    sum(1 << ord(letter) - ord("a") for letter in set(prefix) if prefix.count(letter) % 2)
    for prefix in ("un", "in", "im", "ir", "il", "dis", "non", "ab", "anti")
)


class Words(NamedTuple):
    """The stems' tokens without fillers."""

    hashes: NDArray[np.uint64]
    weights: NDArray[np.uint8]
    spellings: NDArray[np.uint32]
    """A bit for each letter that a word has an odd number of times, and its first letter above."""
    bounds: NDArray[np.int64]


class _Places(NamedTuple):
    """What the compiled loops need to know of each token."""

    opens: Mask
    asking: Mask
    question_mark: Mask
    instruction: Mask
    cjk: Mask
    number: Mask
    adverb: Mask


def weighed_words(tokens: Tokens, roles: NDArray[np.uint16]) -> Words:
    """The words of texts that `reading.scrutinise` has read."""

    def has(role: int) -> Mask:
        return roles & role != 0

    hashes, kinds = tokens.hashes, tokens.kinds
    idle = (kinds == reading.MARK) | has(reading.FILLER)
    weights = np.where(has(reading.CONTRASTING), np.uint8(_CONTRASTING), np.uint8(_PLAIN))
    weights[idle | has(reading.GRAMMAR)] = _SLIGHT
    weights[has(reading.DECISIVE)] = _DECISIVE
    cjk, opens = kinds == reading.CJK, has(reading.OPENS)
    # A Chinese comma does the work of a full stop.
    opens[2:] |= cjk[:-2] & (hashes[1:-1] == reading.COMMA)
    places = _Places(
        opens=opens,
        asking=has(reading.ASKING),
        question_mark=hashes == reading.QUERY,
        instruction=has(reading.IN_INSTRUCTION),
        cjk=cjk,
        number=kinds == reading.NUMBER,
        adverb=(tokens.data[tokens.ends - 1] == ord("y"))
        & (tokens.data[np.maximum(tokens.ends, 2) - 2] == ord("l")),
    )
    spellings = np.empty(len(hashes), np.uint32)
    _weigh(tokens, places, weights, spellings)
    kept = np.flatnonzero(~idle)
    return Words(hashes[kept], weights[kept], spellings[kept], np.searchsorted(kept, tokens.bounds))


@kernel
def _weigh(tokens: Any, places: Any, weights: Array, spellings: Array) -> None:
    """Raise the weights in each text's last sentence, in those that ask, and in terse ones."""
    hashes, starts, ends, _, bounds, data = tokens
    for text in range(len(bounds) - 1):
        first, end = bounds[text], bounds[text + 1]
        asks, counts, numbers = True, False, 0
        for at in range(first, end):
            numbers += places.number[at] and not places.instruction[at]
        for at in range(end - 1, first - 1, -1):
            spellings[at] = _spelling(data, starts[at], ends[at])
            asks |= places.asking[at] or places.question_mark[at]
            counts |= places.number[at]
            if not places.opens[at]:
                continue
            if asks:
                _weigh_question(hashes, places, weights, first, at, end)
            terse = end - at <= _TERSE and not places.cjk[at] and not counts
            bare = end - at <= _BARE_QUESTION and numbers < _FEWEST_NUMBERS
            if bare if asks else terse:
                for each in range(at, end):
                    weights[each] += weights[each] == _PLAIN and not places.adverb[each]
            # Instructions at the end leave the question still to come.
            end, asks, counts = at, asks and places.instruction[at], False


@helper
def _spelling(data: Array, start: int, end: int) -> int:
    odd = 0
    for at in range(start, end):
        letter = (int(data[at]) | 0x20) - 0x61
        if not 0 <= letter < _LETTERS:
            return 0
        odd ^= 1 << letter
    return odd | (data[start] & 0x1F) << _LETTERS if end - start >= _SHORTEST_MISSPELT else odd


@helper
def _weigh_question(
    hashes: Array, places: Any, weights: Array, first: int, start: int, end: int
) -> None:
    """Raise the words that say what is asked, in the sentence from `start` of a text."""
    for at in range(start, end):
        if _SLIGHT < weights[at] < _ASKED_FOR:
            for earlier in range(max(first, start - _FURTHEST_MENTION), start):
                if hashes[earlier] == hashes[at]:
                    weights[at] = _ASKED_FOR
        if not places.asking[at]:
            continue
        # Chinese also asks after the fact: 面积是多少.
        for step in range(-1 if places.cjk[at] else 1, 2, 2):
            near, left = at + step, _FOCUS
            while start <= near < end and left:
                if weights[near] and not places.adverb[near] and not places.asking[near]:
                    weights[near], left = max(weights[near], _ASKED_FOR), left - 1
                near += step


@helper
def _edit(hashes: Array, a: int, a_end: int, b: int, b_end: int) -> tuple[int, int]:
    """The fewest tokens to skip on each side until they agree again; (0, 0) if none will do."""
    for total in range(1, 2 * _LONGEST_EDIT + 1):
        for skip in range(max(0, total - _LONGEST_EDIT), min(total, _LONGEST_EDIT) + 1):
            x, y = a + skip, b + total - skip
            agreed = 0
            while agreed < 2 and x < a_end and y < b_end and hashes[x] == hashes[y]:
                x, y, agreed = x + 1, y + 1, agreed + 1
            if agreed == 2 or (x == a_end and y == b_end):
                return skip, total - skip
    return 0, 0


@helper
def _is_idle(words: Any, a: int, removed: int, b: int, added: int) -> bool:
    _, weights, spellings, _ = words
    out = into = taken = put = 0
    for at in range(a, a + removed):
        out, taken = max(out, weights[at]), taken + (weights[at] > _SLIGHT)
    for at in range(b, b + added):
        into, put = max(into, weights[at]), put + (weights[at] > _SLIGHT)
    if removed == 1 and added == 1 and min(out, into) > _SLIGHT and max(out, into) < _DECISIVE:
        change = spellings[a] ^ spellings[b]
        letters = change & (1 << _LETTERS) - 1
        # A slip of the keys swaps, drops or adds one letter, and seldom the first.
        if spellings[a] >> _LETTERS and change == letters and letters & (letters - 1) == 0:
            return True
        for prefix in _NEGATING:
            if letters == prefix:
                return False
    return out + into < _DECISIVE and max(taken, put) <= _MOST_WEIGHTY


@kernel
def lightly_edited(words: Any, left: Array, right: Array, edited: Array, verdicts: Array) -> None:
    """Whether each pair differs only by short, idle edits, in which no word of weight has moved.

    `edited` is working space: its two rows limit the words taken out and put in.
    """
    hashes, weights, _, bounds = words
    for pair in range(len(left)):
        a, a_end = bounds[left[pair]], bounds[left[pair] + 1]
        b, b_end = bounds[right[pair]], bounds[right[pair] + 1]
        taken = put = edits = moved = 0
        while a < a_end or b < b_end:
            if a < a_end and b < b_end and hashes[a] == hashes[b]:
                a, b = a + 1, b + 1
                continue
            removed, added = _edit(hashes, a, a_end, b, b_end)
            if removed + added == 0 or max(taken + removed, put + added) > edited.shape[1]:
                break
            if not _is_idle(words, a, removed, b, added):
                break
            for at in range(a, a + removed):
                edited[0, taken] = hashes[at]
                taken += weights[at] > _SLIGHT
            for at in range(b, b + added):
                edited[1, put] = hashes[at]
                put += weights[at] > _SLIGHT
            a, b, edits = a + removed, b + added, edits + 1
        for one in range(taken):
            for other in range(put):
                moved += edited[0, one] == edited[1, other]
        # Two Chinese words for one thing often share a character: 挑选, 选购.
        verdicts[pair] = a == a_end and b == b_end and moved <= (edits == 1)
