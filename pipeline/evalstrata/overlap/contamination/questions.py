"""Which part of each prompt is the question, and what else it takes to recognise the item."""

from numba import uint64

from evalstrata.overlap.contamination.lexicon import (
    ASKS,
    COMMON,
    DIGITS,
    SHARED,
    STOP,
    SYMBOL,
    words_in,
)
from evalstrata.text.kernels import Array, helper, kernel

# Columns of an item's outline. Each is a token position; a range stops at the next column.
FIRST, CORE, CORE_END, ASK, ASK_END, LAST, LAST_END = range(7)
# How an item is recognised: not at all; by its question; by its question with its context and
# options; or like that, but with its options needed only to rule out another question.
TOO_SHORT, ALONE, WITH_SUPPORT, WEAK_STEM = range(4)

# Wording is shared when a run this long, or a text's opening or ending, is in two items that ask
# different things, or in this many items of any kind.
RUN = 8
MANY = 8
FEWEST_WORDS = 3.5
_LONGEST_INSTRUCTION = 40

_BASE = uint64(0x9E3779B97F4A7C15)
_BASE_TO_RUN = uint64(pow(int(_BASE), RUN, 2**64))
_STIR = uint64(0xD6E8FEB86659FD93)
_BYTE = uint64(0xFF)


@kernel
def mark_shared(
    tokens: Array, bounds: Array, tags: Array, share: int, shares: int, table: Array, out: Array
) -> None:
    """Set `out` for shared tokens. Texts with equal `tags` belong to items that ask the same thing.

    One call takes one share of the runs, by hash, which bounds the size of `table`.
    """
    for marking in (False, True):
        for text in range(len(tags)):
            start, stop = bounds[text], bounds[text + 1]
            run, marked = uint64(0), start
            for end in range(start, stop + RUN - 1 if stop > start else start):
                run = run * _BASE + (uint64(tokens[end]) if end < stop else uint64(0))
                if end - RUN >= start:
                    run -= uint64(tokens[end - RUN]) * _BASE_TO_RUN
                key = (run ^ run >> uint64(31)) * _STIR
                if (key >> uint64(8) & uint64(0xFFFF)) * uint64(shares) >> uint64(16) != share:
                    continue
                slot = _slot(table, key)
                if not marking:
                    table[slot] = _counted(table[slot], key, uint64(tags[text]))
                elif table[slot] & _BYTE >= MANY:
                    for at in range(max(marked, end - RUN + 1), min(end + 1, stop)):
                        out[at] = True
                    marked = end + 1


@helper
def _slot(table: Array, key: int) -> int:
    """An entry holds 40 bits of a run's hash, the 16-bit tag of its first text, and a count."""
    last = uint64(len(table) - 1)
    slot = (key ^ key >> uint64(29)) & last
    while table[slot] != 0 and (table[slot] ^ key) >> uint64(24) != 0:
        slot = (slot + uint64(1)) & last
    return slot


@helper
def _counted(entry: int, key: int, tag: int) -> int:
    if entry == 0:
        return key >> uint64(24) << uint64(24) | tag << uint64(8) | uint64(1)
    if entry >> uint64(8) & uint64(0xFFFF) != tag or entry & _BYTE >= MANY:
        return entry | _BYTE
    return entry + uint64(1)


@kernel
def outline_prompts(
    roles: Array,
    bounds: Array,
    support: Array,
    outlines: Array,
    modes: Array,
    own: Array,
    _code: Array,
) -> None:
    """Outline each prompt. `support` counts the tokens of an item's context and options."""
    for item in range(len(modes)):
        outline, stop = outlines[item], bounds[item + 1]
        first = _after_label(roles, bounds[item], stop)
        own[item] = _outline(roles, first, stop, outline)
        core, core_end = outline[CORE], outline[CORE_END]
        if support[item] and own[item] and _is_specific(roles, core, core_end):
            modes[item] = ALONE
        elif support[item]:
            enough = stop > first and stop - first + support[item] >= 6
            modes[item] = WITH_SUPPORT if enough else TOO_SHORT
        else:
            modes[item] = ALONE if _is_checkable(roles, core, core_end, 1.0) else TOO_SHORT


@helper
def _after_label(roles: Array, start: int, stop: int) -> int:
    """Skip `12.` or `Question 12:`, which every copy numbers in its own way."""
    for at in range(start, min(start + 2, stop - 3)):
        if roles[at] & (DIGITS | STOP | ASKS) == DIGITS | STOP:
            return at + 1
        if not roles[at] & COMMON:
            break
    return start


@helper
def _outline(roles: Array, first: int, stop: int, outline: Array) -> bool:
    """Find the core, the sentence that asks and the last one. True if any wording is its own.

    The core leaves out shared sentences at either end, as long as what remains can stand alone.
    """
    core, last, last_end, ask, ask_end = -1, first, first, first, first
    sentence, is_own = first, False
    for at in range(first, stop):
        is_own |= not roles[at] & SHARED
        if not roles[at] & STOP:
            continue
        if roles[at] & ASKS:
            ask, ask_end = sentence, at + 1
        if is_own:
            core, last, last_end = sentence if core < 0 else core, sentence, at + 1
        sentence, is_own = at + 1, False
    has_own, core_end = core >= 0, max(last_end, ask_end)
    core = min(core, ask) if ask_end > ask else core
    if not has_own or not _stands_without_rest(roles, first, core, core_end, stop):
        core, core_end = first, stop
    # One sentence after a question mark says how to answer, and copies often lack it.
    if ask_end > ask and last == ask_end:
        last_end = last
    outline[FIRST], outline[CORE], outline[CORE_END] = first, core, core_end
    outline[ASK], outline[ASK_END], outline[LAST], outline[LAST_END] = ask, ask_end, last, last_end
    return has_own


@helper
def _stands_without_rest(roles: Array, first: int, core: int, core_end: int, stop: int) -> bool:
    """Any checkable question can do without an instruction; only a rich one without its facts."""
    states_facts = (core - first) + (stop - core_end) > _LONGEST_INSTRUCTION
    for at in range(first, stop):
        states_facts |= roles[at] & DIGITS != 0 and not core <= at < core_end
    return _is_checkable(roles, core, core_end, 5.0 if states_facts else 2.0)


@helper
def _is_checkable(roles: Array, start: int, stop: int, telling_words: float) -> bool:
    return (
        words_in(roles, start, stop, 0) >= FEWEST_WORDS
        and words_in(roles, start, stop, COMMON) >= telling_words
    )


@helper
def _is_specific(roles: Array, start: int, stop: int) -> bool:
    """Whether a stem names its item. A statement needs more, since prose is full of statements."""
    needed = 3.0 if roles[stop - 1] & ASKS else 5.0
    return words_in(roles, start, stop, COMMON | SYMBOL) >= needed
