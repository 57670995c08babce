"""The tokeniser's compiled loop over UTF-8 bytes. `tokens` is the way in.

Indices are unsigned, which spares numba its check for negative ones.
"""

from numba import njit, uint64

from evalstrata.text.kernels import Array, helper, kernel

# numba's cache watches only this file, so the classes of `characters` are spelt out again here.
WORD, CJK, NUMBER, SIGN, MARK, POINT, COMMA, SPACE, SILENT = range(9)

_ONE = uint64(1)
_UNIT = uint64(16)
_LOW = uint64(0xFFFF)
_SEED = uint64(0xCBF29CE484222325)
_PRIME = uint64(0x9E3779B97F4A7C15)
_NOT_EQUAL = uint64(ord("≠"))


@njit(inline="always")
def _read(data: Array, at: int, end: int, table: Array) -> tuple[int, int]:
    """The table entry of the character at `at`, and where the next one starts."""
    byte = data[at]
    if byte < 0x80:
        return table[byte], at + _ONE
    if 0xE0 <= byte < 0xF0 and at + uint64(2) < end:
        second, third = data[at + _ONE] ^ 0x80, data[at + uint64(2)] ^ 0x80
        code = (byte & 0x0F) << 12 | second << 6 | third
        if (second | third) < 0x40 and code >= 0x800 and code >> 11 != 0x1B:
            return table[uint64(code)], at + uint64(3)
    elif 0xC2 <= byte < 0xE0 and at + _ONE < end:
        second = data[at + _ONE] ^ 0x80
        if second < 0x40:
            return table[uint64((byte & 0x1F) << 6 | second)], at + uint64(2)
    elif 0xF0 <= byte < 0xF5 and at + uint64(3) < end:
        second, third = data[at + _ONE] ^ 0x80, data[at + uint64(2)] ^ 0x80
        fourth = data[at + uint64(3)] ^ 0x80
        code = (byte & 0x07) << 18 | second << 12 | third << 6 | fourth
        if (second | third | fourth) < 0x40 and 0x10000 <= code < 0x110000:
            kind = WORD if code < 0x1F000 else CJK if 0x20000 <= code < 0x40000 else SIGN
            return uint64(code << 16 | kind), at + uint64(4)
    return uint64(SPACE), at + _ONE


@helper
def _peek(data: Array, at: int, end: int, table: Array) -> tuple[int, int]:
    """`_read` for the rarer paths: compiled once, and safe at the end of the text."""
    if at >= end:
        return uint64(SPACE), at
    return _read(data, at, end, table)


@helper
def _digits_ahead(data: Array, at: int, end: int, table: Array) -> int:
    """How many digits follow, counting no further than four."""
    for count in range(4):
        entry, at = _peek(data, at, end, table)
        if entry & _LOW != NUMBER:
            return count
    return 4


@helper
def _number(data: Array, at: int, end: int, table: Array) -> tuple[int, int]:
    """The hash and end of a number, with its decimal points and without thousands separators."""
    state, digits = _SEED, 0
    while True:
        entry, after = _peek(data, at, end, table)
        kind = entry & _LOW
        if kind == NUMBER:
            digits += 1
        elif kind == POINT and _digits_ahead(data, after, end, table):
            digits = 4
        elif kind == COMMA and digits <= 3 and _digits_ahead(data, after, end, table) == 3:
            at, digits = after, 0
            continue
        else:
            return state, at
        state, at = (state ^ entry >> _UNIT) * _PRIME, after


@kernel
def scan_into(
    data: Array,
    offsets: Array,
    table: Array,
    marks: bool,
    hashes: Array,
    starts: Array,
    ends: Array,
    kinds: Array,
    bounds: Array,
) -> None:
    """Tokenise each `data[offsets[i]:offsets[i + 1]]`. Outputs need room for a token a byte."""
    count = uint64(0)
    bounds[0] = 0
    for text in range(len(offsets) - 1):
        at, end = uint64(offsets[text]), uint64(offsets[text + 1])
        # A point here ends a sentence or an ellipsis, and starts no number such as .5
        closing = end
        while at < end:
            if data[at] == 0x20:
                at += _ONE
                if at == end:
                    break
            start = at
            entry, at = _read(data, at, end, table)
            kind = entry & _LOW
            state = (_SEED ^ entry >> _UNIT) * _PRIME
            if kind == WORD:
                state, at = _SEED, start
                while at < end:
                    if data[at] < 0x80:
                        entry = table[data[at]]
                        if entry & _LOW != WORD:
                            break
                        state = (state ^ entry >> _UNIT) * _PRIME
                        at += _ONE
                        continue
                    entry, after = _peek(data, at, end, table)
                    if entry & _LOW == WORD:
                        while entry := entry >> _UNIT:
                            state = (state ^ entry & _LOW) * _PRIME
                    elif entry & _LOW != SILENT:
                        break
                    at = after
            elif kind >= SPACE:
                continue
            elif kind == NUMBER or (
                kind == POINT and start != closing and _digits_ahead(data, at, end, table)
            ):
                kind = uint64(NUMBER)
                state, at = _number(data, start, end, table)
            elif kind >= MARK:
                kind = uint64(MARK)
                if entry >> _UNIT == 0x21:
                    following, after = _peek(data, at, end, table)
                    if following >> _UNIT == 0x3D:
                        kind, state, at = uint64(SIGN), (_SEED ^ _NOT_EQUAL) * _PRIME, after
            if kind != SIGN and (kind != MARK or entry >> _UNIT == 0x2E):
                closing = at
            if kind != MARK or marks:
                hashes[count] = state ^ state >> uint64(32)
                starts[count], ends[count], kinds[count] = start, at, kind
                count += _ONE
        bounds[text + 1] = count
