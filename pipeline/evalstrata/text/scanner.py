"""The tokeniser's compiled loop over UTF-8 bytes. `tokens` is the way in.

Indices are unsigned, which spares numba its check for negative ones.
"""

from typing import Any

from numba import njit, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from evalstrata.text.kernels import Array, helper, kernel

# numba's cache watches only this file, so the classes of `characters` are spelt out again here.
WORD, CJK, NUMBER, SIGN, MARK, POINT, COMMA, SPACE, SILENT = range(9)

_ONE = uint64(1)
_UNIT = uint64(16)
_LOW = uint64(0xFFFF)
_EACH_BYTE = uint64(0x0101010101010101)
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


@intrinsic
def _eight_bytes(_context: Any, data: Any, at: Any) -> Any:
    """`data[at:at + 8]` as one little-endian number. The caller checks the bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        address = builder.gep(array.data, [arguments[1]])
        wide = context.get_value_type(uint64)
        return builder.load(builder.bitcast(address, wide.as_pointer()), align=1)

    return uint64(data, at), emit


@helper
def _absorb(state: int, chunk: int) -> int:
    return (state ^ state >> uint64(29) ^ chunk) * _PRIME


@njit(inline="always")
def _ascii_word(data: Array, start: int, end: int) -> tuple[int, int]:
    """`_word` eight letters at a time, with no branch on length. It ends at `start` if unsure."""
    state, at = _SEED, start
    while at + uint64(8) <= end:
        # Reading the last byte by index lets NUMBA_BOUNDSCHECK see this load.
        _ = data[at + uint64(7)]
        chunk = _eight_bytes(data, at) | _EACH_BYTE * uint64(0x20)
        from_a, past_z = chunk + _EACH_BYTE * uint64(0x1F), chunk + _EACH_BYTE * uint64(0x05)
        others = (~from_a | past_z | chunk) & _EACH_BYTE * uint64(0x80)
        if others:
            length = trailing_zeros(others) >> uint64(3)
            if data[at + length] >= 0x80:
                break
            return _absorb(state, chunk & (_ONE << length * uint64(8)) - _ONE), at + length
        state, at = _absorb(state, chunk), at + uint64(8)
    return state, start


@helper
def _word(data: Array, at: int, end: int, table: Array) -> tuple[int, int]:
    """The hash and end of a word. Its folded ASCII letters go in by eights, and others singly."""
    state, chunk, filled = _SEED, uint64(0), uint64(0)
    while True:
        entry, after = _peek(data, at, end, table)
        if entry & _LOW == WORD:
            while entry := entry >> _UNIT:
                unit = entry & _LOW
                if unit < 0x80:
                    chunk, filled = chunk | unit << filled, filled + uint64(8)
                else:
                    state, chunk, filled = _absorb(state, chunk), unit, uint64(64)
                if filled == 64:
                    state, chunk, filled = _absorb(state, chunk), uint64(0), uint64(0)
        elif entry & _LOW != SILENT:
            return _absorb(state, chunk), at
        at = after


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
                state, at = _ascii_word(data, start, end)
                if at == start:
                    state, at = _word(data, start, end, table)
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
