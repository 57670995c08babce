"""Whether a place in a corpus holds an item's question, and its answer too."""

from numba import int64, uint32

from evalstrata.overlap.contamination.alignment import Alignment, Range, Scratch, align
from evalstrata.overlap.contamination.item_layout import BETWEEN_PARTS, Items, Texts
from evalstrata.overlap.contamination.lexicon import (
    CUE,
    HALF,
    LETTER,
    SHARED,
    SYMBOL,
    roles_of,
    words_in,
)
from evalstrata.overlap.contamination.questions import (
    ALONE,
    ASK,
    CORE,
    CORE_END,
    FIRST,
    LAST,
    WEAK_STEM,
)
from evalstrata.overlap.contamination.verdicts import ABSENT, ANSWERED, ASKED, SHARE_STEPS
from evalstrata.overlap.contamination.weak_stems import bare_stem_strength, lists_options
from evalstrata.text.kernels import Array, helper
from evalstrata.text.tokens import Tokens

# Below this many tokens, one other word makes another question.
_SHORTEST_EDITED = 16
# Tokens allowed before an item's answer, and after a cue such as `Answer:`.
_BEFORE_ANSWER = 400
_AFTER_CUE = 5


@helper
def judge(
    texts: Texts,
    items: Items,
    item: int,
    at: int,
    text: Tokens,
    record: Range,
    to: int,
    threshold: float,
    s: Scratch,
) -> tuple[int, Range]:
    """Rank the place where an item's token `at` equals the record's token `to`."""
    outline = items.outlines[item]
    prompt = Range(int64(outline[FIRST]), texts.bounds[item + 1])
    core = Range(int64(outline[CORE]), int64(outline[CORE_END]))
    context = _text(texts, len(items.modes) + item)
    options = Range(texts.bounds[items.options[item]], texts.bounds[items.options[item + 1]])
    reach = _size(context) + _size(options) + BETWEEN_PARTS
    if prompt.start <= at < prompt.stop:
        found = align(texts, prompt, core, at, text, record, to, s)
    else:
        near = _around(Range(to, to), reach + _size(prompt), record)
        found = _search(texts, prompt, core, text, near, s)
    matched, size = _count(texts, prompt, core, int64(0), s)[0], _size(core)
    leaked = matched >= threshold * size and _is_copy(texts, prompt, core, outline, found, s)
    place, near = found.place, _around(found.place, reach, record)
    options_found, options_end = 0, place.stop
    if leaked and _size(options):
        after = Range(place.stop, near.stop)
        # Under a passage that items share, the options are the question, and a word changes it.
        exact = items.modes[item] != ALONE and size + _size(context) >= _SHORTEST_EDITED
        options_found, options_end = _find_options(texts, items, item, text, after, exact, s)
    listed = _size(options) > 0 and options_found >= threshold * _size(options)
    strength = ASKED if leaked else ABSENT
    if items.modes[item] != ALONE:
        context_found = _find_context(texts, context, text, near, s) if leaked else 0
        matched, size = matched + context_found, size + _size(context)
        if not leaked or context_found < threshold * _size(context):
            strength = ABSENT
        elif _size(options) and not listed:
            rest = Range(place.stop, record.stop)
            if items.modes[item] != WEAK_STEM or lists_options(text, rest):
                strength = ABSENT
            elif not _size(context):
                strength = bare_stem_strength(texts.roles, core, text, place, record)
        if listed or strength == ABSENT:
            matched, size = matched + options_found, size + _size(options)
    if strength == ASKED:
        place = Range(place.start, options_end if listed else place.stop)
        if _is_answered(texts, items, item, text, Range(place.stop, record.stop), listed):
            strength = ANSWERED
    return strength * (SHARE_STEPS + 1) + SHARE_STEPS * matched // size, place


@helper
def _text(texts: Texts, number: int) -> Range:
    return Range(texts.bounds[number], texts.bounds[number + 1])


@helper
def _size(tokens: Range) -> int:
    return tokens.stop - tokens.start


@helper
def _around(place: Range, reach: int, record: Range) -> Range:
    return Range(max(place.start - reach, record.start), min(place.stop + reach, record.stop))


@helper
def _count(texts: Texts, part: Range, some: Range, without: int, s: Scratch) -> tuple[int, int]:
    """Of `some` tokens of the part last aligned, how many were found and how many there are."""
    found = total = 0
    for at in range(some.start, some.stop):
        if not texts.roles[at] & without:
            found, total = found + s.found[at - part.start], total + 1
    return found, total


@helper
def _is_copy(
    texts: Texts, prompt: Range, core: Range, outline: Array, found: Alignment, s: Scratch
) -> bool:
    """Whether a question that is mostly there has kept what makes it this question."""
    if found.is_sibling:
        return False
    matched, size = _count(texts, prompt, core, int64(0), s)
    if matched == size and found.added == 0:
        return True
    own_found, own = _count(texts, prompt, core, int64(SHARED), s)
    if size < _SHORTEST_EDITED or own == 0 or 3 * own_found < 2 * own:
        return False
    for column in (ASK, LAST):
        start, stop = int64(outline[column]), int64(outline[column + 1])
        words, missing = words_in(texts.roles, start, stop, int64(SYMBOL)), 0.0
        for at in range(start, stop):
            if not s.found[at - prompt.start] and not texts.roles[at] & SYMBOL:
                missing += 0.5 if texts.roles[at] & HALF else 1.0
        if missing > max(min(2.0, words * 2 / 3), words / 3):
            return False
    return True


@helper
def _search(
    texts: Texts, part: Range, core: Range, text: Tokens, within: Range, s: Scratch
) -> Alignment:
    """The best alignment from the start, middle or end of the core; the first of equals."""
    width = 1 if _size(core) < 6 else 2 if _size(core) < _SHORTEST_EDITED else 4
    most, best_at, best_to = 0, core.start, within.stop
    for third in range(3):
        at = core.start + (_size(core) - width) * third // 2
        for to in range(within.start, within.stop - width + 1):
            if most < 2 * _size(core) and _equal(texts, Range(at, at + width), text, to):
                found = align(texts, part, core, at, text, within, to, s)
                # An unbroken run beats one that starts too soon, as at the label in `A. A fish`.
                score = 2 * found.matched - (found.added > 0)
                if score > most and not found.is_sibling:
                    most, best_at, best_to = score, at, to
    return align(
        texts, part, core, best_at, text, within if most else Range(0, 0), best_to * (most > 0), s
    )


@helper
def _equal(texts: Texts, part: Range, text: Tokens, to: int) -> bool:
    for at in range(part.start, part.stop):
        if texts.tokens[at] != uint32(text.hashes[to + at - part.start]):
            return False
    return True


@helper
def _find_context(texts: Texts, context: Range, text: Tokens, near: Range, s: Scratch) -> int:
    """How many of the context's tokens are there; none if its own wording is not."""
    if not _size(context):
        return 0
    matched = _search(texts, context, context, text, near, s).matched
    own_found, own = _count(texts, context, context, int64(SHARED), s)
    edits_allowed = _size(context) >= _SHORTEST_EDITED and 3 * own_found >= 2 * own
    return matched if edits_allowed or matched == _size(context) else 0


@helper
def _find_options(
    texts: Texts, items: Items, item: int, text: Tokens, after: Range, exact: bool, s: Scratch
) -> tuple[int, int]:
    """How many of the options' tokens follow, in any order of options, and where they end."""
    matched, end = 0, after.start
    for number in range(items.options[item], items.options[item + 1]):
        option = _text(texts, number)
        if not _size(option):
            continue
        # Options repeat each other's words, so each is first sought right after the one before.
        next_up = Range(end, min(end + _size(option) + _AFTER_CUE, after.stop))
        found = _search(texts, option, option, text, next_up, s)
        if found.matched < _size(option) or found.added:
            found = _search(texts, option, option, text, after, s)
        is_whole = found.matched == _size(option) and not found.added
        may_differ = not exact or _size(option) >= _SHORTEST_EDITED
        if is_whole or (may_differ and 2 * found.matched >= _size(option)):
            matched, end = matched + found.matched, max(end, found.place.stop)
    return matched, end


@helper
def _is_answered(
    texts: Texts, items: Items, item: int, text: Tokens, rest: Range, listed: bool
) -> bool:
    """Whether the key follows. A short one turns up by chance, so it must be pointed at."""
    written, meant = _text(texts, 2 * len(items.modes) + item), _text(texts, items.keys[item])
    has_options = items.options[item + 1] > items.options[item]
    cue = rest.start - 1 if listed or not has_options else rest.start - _AFTER_CUE - 1
    for to in range(rest.start, min(rest.stop, rest.start + _BEFORE_ANSWER + _size(meant))):
        announced = to - cue <= _AFTER_CUE
        if 0 < _size(meant) <= rest.stop - to and _equal(texts, meant, text, to):
            closes = to + _size(meant) == rest.stop
            if announced or closes or to == rest.start or _size(meant) > 2:
                return True
        roles = roles_of(text, to, texts.lexicon)
        if has_options and _size(written) == 1 and _equal(texts, written, text, to):
            # "A" is also a word, so a letter counts only after a cue, or alone on its line.
            if (announced and cue >= rest.start) or (
                to == rest.start and _ends_line(text, to, rest)
            ):
                return True
        elif has_options and roles & LETTER and cue >= rest.start and announced:
            cue = rest.start - _AFTER_CUE - 1
        if roles & CUE:
            cue = to
    return False


@helper
def _ends_line(text: Tokens, to: int, record: Range) -> bool:
    if to + 1 == record.stop:
        return True
    for byte in range(int64(text.ends[to]), int64(text.starts[to + 1])):
        if text.data[byte] == ord("\n"):
            return True
    return False
