"""Line an item's text up with corpus text, outwards from one token that they share."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32

from evalstrata.overlap.contamination.item_layout import Texts
from evalstrata.overlap.contamination.lexicon import (
    BRACKET,
    DIGITS,
    MINUS,
    NUMERAL,
    OPERATOR,
    SYMBOL,
    roles_of,
)
from evalstrata.text.kernels import Array, helper
from evalstrata.text.scanner import scan_into
from evalstrata.text.tokens import CJK, WORD, Tokens

_FARTHEST = 40
_EDGE = 4
_LONGEST_WORD = 64
_QUANTITIES = (DIGITS, NUMERAL, OPERATOR)


class Scratch(NamedTuple):
    """One thread's working memory."""

    found: Array
    """For each token of the text last aligned, whether the corpus has it."""
    changed: Array
    """Sums of the unmatched quantities, by side (item, corpus) and kind."""
    word: Array
    edges: Array
    hashes: Array
    places: Array
    kinds: Array


def make_scratch(texts: Texts) -> Scratch:
    return Scratch(
        np.empty(np.diff(texts.bounds).max(initial=0), bool),
        np.empty((2, len(_QUANTITIES)), np.int64),
        np.empty(_LONGEST_WORD, np.uint8),
        np.zeros((2, 2), np.int64),
        np.empty(_LONGEST_WORD, np.uint64),
        np.empty(_LONGEST_WORD, np.uint32),
        np.empty(_LONGEST_WORD, np.uint8),
    )


class Range(NamedTuple):
    start: int
    stop: int


class Alignment(NamedTuple):
    place: Range
    """Where it lies in the corpus text."""
    matched: int
    added: int
    """Corpus tokens that interrupt the core."""
    is_sibling: bool
    """Whether the corpus has other numbers or operators, which makes it another problem."""


@helper
def align(
    texts: Texts,
    part: Range,
    core: Range,
    at: int,
    text: Tokens,
    within: Range,
    to: int,
    s: Scratch,
) -> Alignment:
    """Align `part` of an item with `within` of the corpus, given that token `at` equals `to`."""
    for token in range(part.stop - part.start):
        s.found[token] = False
    for kind in range(len(_QUANTITIES)):
        s.changed[0, kind] = s.changed[1, kind] = 0
    stop, ahead, added, differs = _extend(texts, part, core, at, text, within, to, int64(1), s)
    before, behind, added_behind, differs_behind = _extend(
        texts, part, core, at - 1, text, within, to - 1, int64(-1), s
    )
    for kind in range(len(_QUANTITIES)):
        ours, theirs = s.changed[0, kind], s.changed[1, kind]
        differs |= ours != 0 and theirs != 0 and ours != theirs
    place = Range(before + 1, stop)
    return Alignment(place, ahead + behind, added + added_behind, differs or differs_behind)


@helper
def _extend(
    texts: Texts,
    part: Range,
    core: Range,
    at: int,
    text: Tokens,
    within: Range,
    to: int,
    step: int,
    s: Scratch,
) -> tuple[int, int, int, bool]:
    """Walk one way, over edits, for as long as the texts meet again."""
    matched, added, differs = 0, 0, False
    while True:
        ours, theirs = _left(part, at, step), _left(within, to, step)
        if ours <= 0 or theirs <= 0:
            break
        width = 1
        if texts.tokens[at] != uint32(text.hashes[to]):
            width = _mended(texts, at, text, to, step, theirs, s)
        if width:
            s.found[at - part.start] = True
            at, to, matched = at + step, to + step * width, matched + 1
            continue
        # Text that matches only by chance has earned no long search.
        reach = min(max(matched, _EDGE), _FARTHEST)
        lost, extra = _rejoin(texts.tokens, at, ours, text.hashes, to, theirs, step, reach)
        if lost < 0:
            edge = min(_left(core, at, step), theirs, _EDGE)
            _note_gap(texts, at, edge, text, to, edge, step, s)
            break
        if _is_ornament(texts, at, lost, text, to, extra, step):
            for count in range(lost):
                s.found[at + step * count - part.start] = True
            matched += lost
        else:
            differs |= _note_gap(texts, at, lost, text, to, extra, step, s)
            if core.start <= at < core.stop and core.start <= at - step < core.stop:
                added += extra
        at, to = at + step * lost, to + step * extra
    if ours == 0 and theirs >= 2 and texts.roles[at - step] & DIGITS:
        # In `Exercise 3 - 12 boys share…` a label, and not a sum, comes before the item.
        is_sum = step > 0 or (at + 2 < part.stop and texts.roles[at + 2] & OPERATOR != 0)
        differs |= is_sum and _sum_goes_on(texts, text, to, step)
    return to, matched, added, differs


@helper
def _left(tokens: Range, at: int, step: int) -> int:
    return tokens.stop - at if step > 0 else at - tokens.start + 1


@helper
def _rejoin(
    tokens: Array, at: int, ours: int, hashes: Array, to: int, theirs: int, step: int, reach: int
) -> tuple[int, int]:
    """The fewest tokens to skip on each side for the texts to agree again, or -1.

    Replacements are tried before insertions, and a longer skip needs a longer run after it.
    """
    for far in range(1, reach + 1):
        for turn in range(2 * far + 1):
            near = far - (turn + 1) // 2
            lost, extra = (far, near) if turn % 2 else (near, far)
            needed = 1 if far <= 2 and turn == 0 else 2 if far <= _EDGE else 3
            if far <= _EDGE:
                needed = min(needed, ours - lost)
            if needed <= 0 or lost + needed > ours or extra + needed > theirs:
                continue
            for run in range(needed):
                if tokens[at + step * (lost + run)] != uint32(hashes[to + step * (extra + run)]):
                    break
            else:
                return lost, extra
    return -1, -1


@helper
def _is_ornament(
    texts: Texts, at: int, lost: int, text: Tokens, to: int, extra: int, step: int
) -> bool:
    """Whether a gap is only signs, on one side, between two words: a dash or markup."""
    plain = lost == 0 or extra == 0
    for count in range(lost):
        plain &= texts.roles[at + step * count] & (SYMBOL | BRACKET) == SYMBOL
    for count in range(extra):
        plain &= roles_of(text, to + step * count, texts.lexicon) & (SYMBOL | BRACKET) == SYMBOL
    # A single letter is a variable, next to which every sign counts.
    for word in (to - step, to + step * extra):
        plain &= text.kinds[word] in (WORD, CJK) and text.ends[word] > text.starts[word] + 1
    return plain


@helper
def _note_gap(
    texts: Texts, at: int, lost: int, text: Tokens, to: int, extra: int, step: int, s: Scratch
) -> bool:
    """Add up a gap's quantities. True if one side alone has a minus sign or a further term."""
    seen, only_maths = 0, (lost == 0) != (extra == 0)
    for count in range(lost + extra):
        if count < lost:
            ours = at + step * count
            side, token, roles = 0, int64(texts.tokens[ours]), int64(texts.roles[ours])
        else:
            theirs = to + step * (count - lost)
            side, token = 1, int64(uint32(text.hashes[theirs]))
            roles = roles_of(text, theirs, texts.lexicon)
        for kind, role in enumerate(_QUANTITIES):
            s.changed[side, kind] += token if roles & role else 0
        seen |= roles
        only_maths &= roles & (DIGITS | OPERATOR) != 0
    return only_maths and (seen & MINUS != 0 or seen & (DIGITS | OPERATOR) == DIGITS | OPERATOR)


@helper
def _sum_goes_on(texts: Texts, text: Tokens, to: int, step: int) -> bool:
    """Whether an item that stops at `7+8` has met `7+8+9`."""
    for side in range(2):
        for byte in range(int64(text.ends[to - 1 + side]), int64(text.starts[to + side])):
            if text.data[byte] != ord(" "):
                return False
    operates = roles_of(text, to, texts.lexicon) & OPERATOR != 0
    return operates and roles_of(text, to + step, texts.lexicon) & DIGITS != 0


@helper
def _mended(texts: Texts, at: int, text: Tokens, to: int, step: int, left: int, s: Scratch) -> int:
    """How many corpus tokens make up the item's token once a line break is taken out, or 0.

    Chinese is wrapped at any character, also inside a number, and print hyphenates words.
    """
    for width in range(2, min(left, 3) + 1):
        other = to + step * (width - 1)
        start, stop = int64(text.starts[min(to, other)]), int64(text.ends[max(to, other)])
        size, broken = 0, False
        for byte in range(start, stop if stop - start <= _LONGEST_WORD else start):
            if text.data[byte] in (ord("\n"), ord("\r")):
                size -= size > 0 and s.word[size - 1] == ord("-")
                broken = True
            else:
                s.word[size] = text.data[byte]
                size += 1
        if broken:
            s.edges[0, 1], bounds = size, s.edges[1]
            room = s.places
            scan_into(
                s.word, s.edges[0], texts.characters, False, s.hashes, room, room, s.kinds, bounds
            )
            if bounds[1] == 1 and uint32(s.hashes[0]) == texts.tokens[at]:
                return width
    return 0
