"""Compiled loops that read an item's tokens: their roles, its fingerprints and its shingles.

Tokens include punctuation.
"""

from typing import Any

from numba import int64, uint64

from evalstrata.text.kernels import Array, helper, kernel

WORD, CJK, NUMBER, SIGN, MARK = range(5)
# A token's roles. The lexicon gives all but the last two, which come from its place in the text.
FILLER, GRAMMAR, CONTRASTING, DECISIVE, ASKING, INSTRUCTING = (1 << n for n in range(6))
LITERAL, COMMON, STARTS_PAIR, OPENS, IN_INSTRUCTION = (1 << n for n in range(6, 11))
SLOTS = 1 << 14
# Columns of `summarise`, then of `scrutinise`.
WORDING, CONTENT, NUMBERS, PASSAGE = range(4)
TEXT, MARKS, CAPITALS, VERBATIM, IS_CODE, IS_ONE_CASE = range(6)

# Text is an instruction where one token in this many is a word of instructions.
_INSTRUCTION_DENSITY = 14
_PASSAGE_DENSITY = 25
_SHORTEST_PASSAGE = 30
_PRIME = uint64(0x9E3779B97F4A7C15)
_NONE = uint64(0)


def _hash(mark: str) -> int:
    """The tokeniser's hash of one character."""
    state = (0xCBF29CE484222325 ^ ord(mark)) * int(_PRIME) % 2**64
    return uint64(state ^ state >> 32)


_POINT, QUERY, _BANG, _COLON, COMMA = map(_hash, ".?!:,")
_APOSTROPHE, _QUOTE, _BACKTICK, _BLANK, _EQUALS = map(_hash, "'\"`_=")


@helper
def _mix(state: int, value: int) -> int:
    state = (state + uint64(1)) * _PRIME ^ value
    return (state ^ state >> uint64(29)) * _PRIME


@helper
def _look_up(key: int, keys: Array, values: Array) -> int:
    slot = key % uint64(SLOTS)
    while (keys[slot] != key) & (keys[slot] != _NONE):
        slot = (slot + uint64(1)) % uint64(SLOTS)
    return values[slot]


@helper
def _flag_instructions(roles: Array, first: int, last: int) -> None:
    """Flag the whole sentences, at either end of a text, that are densest in instruction words."""
    lead, tail = first, last
    score = best = 0
    for at in range(first, last):
        score += _INSTRUCTION_DENSITY - 1 if roles[at] & INSTRUCTING else -1
        if score > best and (at + 1 == last or roles[at + 1] & OPENS):
            best, lead = score, at + 1
    score = best = 0
    for at in range(last - 1, first - 1, -1):
        score += _INSTRUCTION_DENSITY - 1 if roles[at] & INSTRUCTING else -1
        if score > best and roles[at] & OPENS:
            best, tail = score, at
    if lead >= tail:
        # The question is in there somewhere, and likeliest in a sentence with no such word.
        start, instructs = first, False
        for at in range(first, last):
            instructs |= roles[at] & INSTRUCTING != 0
            if at + 1 == last or roles[at + 1] & OPENS:
                for each in range(start, at + 1):
                    roles[each] |= IN_INSTRUCTION * instructs
                start, instructs = at + 1, False
        return
    for at in range(first, last):
        roles[at] |= IN_INSTRUCTION * (at < lead or at >= tail)


@kernel
def annotate(tokens: Any, keys: Array, values: Array, roles: Array) -> None:
    """Give each token its roles."""
    hashes, starts, _, kinds, bounds, data = tokens
    for text in range(len(bounds) - 1):
        first, last = bounds[text], bounds[text + 1]
        opens, paired, seen = OPENS, 0, 0
        for index in range(first, last):
            at = uint64(index)
            token = hashes[at]
            if kinds[at] == MARK:
                roles[at] = 0
                if token in (_POINT, QUERY, _BANG, _COLON):
                    opens = OPENS
                continue
            role = _look_up(token, keys, values)
            if paired:
                role, paired = paired, 0
            elif role & STARTS_PAIR and index + 1 < last:
                paired = _look_up(uint64(3) * token + hashes[index + 1], keys, values)
                role = paired or role
            # A line that starts in lower case was merely wrapped.
            if index > first and data[starts[at] - 1] == 0x0A and data[starts[at]] < 0x61:
                opens = OPENS
            roles[at] = role | opens
            seen |= role
            opens = 0
        if seen & INSTRUCTING:
            _flag_instructions(roles, first, last)


@kernel
def summarise(
    tokens: Any, roles: Array, parts: Array, prints: Array, shingles: Array, own: Array, ends: Array
) -> None:
    """Fingerprint and shingle items whose texts, from `parts[i]`, are context, prompt, options.

    WORDING covers every token, and CONTENT all but fillers; the order of options counts in neither.
    NUMBERS covers the numbers outside options and instructions, and is 0 for none.
    PASSAGE covers the context, or else a long prompt up to its last sentence, and is 0 for none.
    `own` is false for the shingles of an instruction.
    """
    hashes, _, _, kinds, bounds, _ = tokens
    count = uint64(0)
    for item in range(len(parts) - 1):
        prints[item, WORDING] = prints[item, CONTENT] = prints[item, PASSAGE] = numbers = _NONE
        prompt = bounds[parts[item] + 1]
        has_context = prompt > bounds[parts[item]]
        for part in range(parts[item] + 1, parts[item + 1]):
            is_stem = part == parts[item] + 1
            wording = content = previous = uint64(is_stem)
            length = cues = role = 0
            for index in range(bounds[part - is_stem], bounds[part + 1]):
                at = uint64(index)
                if is_stem and (index == prompt if has_context else roles[at] & OPENS != 0):
                    long_enough = length >= (1 if has_context else _SHORTEST_PASSAGE)
                    is_passage = long_enough and cues * _PASSAGE_DENSITY < length
                    prints[item, PASSAGE] = wording if is_passage else _NONE
                if kinds[at] == MARK:
                    continue
                token, role = hashes[at], roles[at]
                wording = _mix(wording, token)
                content = content if role & FILLER else _mix(content, token)
                if is_stem and kinds[at] == NUMBER and not role & IN_INSTRUCTION:
                    numbers = _mix(numbers, token)
                shingles[count] = _mix(previous, token) >> uint64(32)
                own[count] = not (is_stem and role & IN_INSTRUCTION)
                count += uint64(1)
                previous = token
                length += 1
                cues += role & INSTRUCTING != 0
            # A closing shingle, so that no item is without one.
            shingles[count] = _mix(previous, _NONE) >> uint64(32)
            own[count] = not (is_stem and role & IN_INSTRUCTION)
            count += uint64(1)
            prints[item, WORDING] += _mix(wording, _NONE)
            prints[item, CONTENT] += _mix(content, _NONE)
        prints[item, NUMBERS], ends[item] = numbers, count


@helper
def _capitals(data: Array, start: int, end: int) -> tuple[int, int, int]:
    """A bit for each Latin or Greek capital of a word, its length, and a hash of its bytes."""
    pattern, length, raw = 0, 0, _NONE
    for at in range(start, end):
        byte = data[at]
        raw = raw * _PRIME + byte
        if byte & 0xC0 != 0x80:
            wide = byte == 0xEF and data[at + 1] == 0xBC
            if 0x41 <= byte <= 0x5A or wide or (byte == 0xCE and data[at + 1] < 0xAA):
                pattern |= 1 << min(length, 62)
            length += 1
    return pattern, length, raw


@kernel
def scrutinise(tokens: Any, roles: Array, prints: Array) -> None:
    """Fingerprint what tokens leave out of each text, and flag the tokens that may not change.

    MARKS and CAPITALS cover the punctuation and case that matter even in prose: in quotes, in
    blanks and in notation (3:4, 5!, f', CO). VERBATIM covers all of both, with indentation and the
    spaces in quotes, for code.
    """
    hashes, starts, ends, kinds, bounds, data = tokens
    for text in range(len(bounds) - 1):
        first, last = bounds[text], bounds[text + 1]
        wording = marks = capitals = verbatim = previous = quote = _NONE
        words = lower = upper = 0
        code = equals = has_quote = False
        after_symbol = True
        for at in range(first, last):
            token, kind, start = hashes[at], kinds[at], starts[at]
            gap = int64(start) - int64(ends[at - 1]) if at > first else 0
            on_word = at > first and gap == 0 and kinds[at - 1] == WORD
            goes_on = at + 1 < last and starts[at + 1] == ends[at] and kinds[at + 1] == WORD
            if quote or (gap > 1 and data[start - 1] != 0x0A and data[start - gap] <= 0x0D):
                verbatim = _mix(verbatim, uint64(gap))
            if kind == MARK:
                apostrophe, blank = token == _APOSTROPHE, token == _BLANK
                code |= token == _BACKTICK or (blank and on_word and goes_on)
                if at + 1 < last or token not in (_POINT, QUERY):
                    verbatim = _mix(verbatim, token)
                if token == quote and not (apostrophe and goes_on):
                    quote = _NONE
                elif not quote and (token == _QUOTE or (apostrophe and not on_word)):
                    quote, has_quote = token, True
                elif at == first or hashes[at - 1] != token or not blank:
                    suffix = (apostrophe or token == _BANG) and not goes_on
                    infix = at + 1 < last and kinds[at + 1] != CJK and kinds[at + 1] != MARK
                    infix = infix and (kinds[at + 1] != WORD or ends[at + 1] - starts[at + 1] == 1)
                    infix = infix and not apostrophe and not roles[at + 1] & FILLER
                    if quote or blank or (after_symbol and (suffix or infix)):
                        marks = _mix(marks + previous, token)
                continue
            # Where a line ends matters in a grid of numbers or signs.
            if gap and kind >= NUMBER and kinds[at - 1] == kind and data[start - 1] == 0x0A:
                marks, verbatim = _mix(marks, previous), _mix(verbatim, previous)
            role = roles[at]
            pattern, length, raw = _capitals(data, start, ends[at])
            wording, verbatim = _mix(wording, token), _mix(verbatim, raw if kind != SIGN else token)
            after_symbol = kind >= NUMBER or (kind == WORD and length == 1)
            if kind == SIGN:
                call = on_word and ends[at - 1] - starts[at - 1] > 1 and data[start] == 0x28
                code |= call or (on_word and data[start] == 0x5B)
                equals |= token == _EQUALS
            elif kind == WORD:
                words += length > 2
                upper += pattern != 0
                lower += pattern != (1 << min(length, 62)) - 1
                ordinary = role & COMMON or (role & OPENS and role & FILLER)
                if pattern > 1 or (pattern and (quote or (length <= 2 and not ordinary))):
                    capitals = _mix(capitals + previous, token + uint64(pattern))
            code |= role & LITERAL != 0
            if quote or after_symbol or pattern > 1 or (pattern and not role & OPENS):
                roles[at] |= DECISIVE
            elif pattern and not role & GRAMMAR:
                # It may be a name, or merely first in its sentence.
                roles[at] |= CONTRASTING
            if quote and role & FILLER:
                marks = _mix(marks + previous, token)
            if not role & FILLER:
                previous = token
        prints[text, TEXT], prints[text, MARKS] = wording, marks
        prints[text, CAPITALS], prints[text, VERBATIM] = capitals, verbatim
        prints[text, IS_CODE] = code or (equals and has_quote) or wording == _NONE
        prints[text, IS_ONE_CASE] = words >= 3 and (upper == 0 or lower == 0)
