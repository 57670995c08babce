"""A JSON scanner (RFC 8259) that splits containers into members and keeps numbers as written.

Libraries turn `2.50` into 2.5 and refuse a field that mixes types, or else work row by row. This is
one function without helpers so that it runs both compiled and, on small inputs, as it stands.
"""

from typing import Any

# Here, since numba's cache watches only this file.
MAX_DEPTH = 64

SOUND, MALFORMED, LONE_SURROGATE, TOO_DEEP = range(4)
NULL, TEXT, LITERAL, ARRAY, OBJECT = range(5)

# What may come next.
_VALUE, _VALUE_OR_END, _KEY, _KEY_OR_END, _COLON, _COMMA_OR_END, _NOTHING = range(7)
_QUOTE, _BACKSLASH, _SPACE, _COMMA, _COLON_MARK, _U = b'"\\ ,:u'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_MINUS, _PLUS, _DOT, _ZERO, _NINE, _E, _A, _F = b"-+.09eaf"
_ESCAPES, _ESCAPED = tuple(b'"\\/bfnrt'), tuple(b'"\\/\b\f\n\r\t')
# Python writes NaN and Infinity, though they are not JSON.
_NULL, _NAN, _TRUE, _FALSE, _INFINITY = (
    int.from_bytes(word) for word in (b"null", b"NaN", b"true", b"false", b"Infinity")
)


def scan(
    data: Any,
    bounds: Any,
    closers: Any,
    keys: Any,
    key_ends: Any,
    values: Any,
    value_ends: Any,
    kinds: Any,
    member_ends: Any,
    faults: Any,
    containers: Any,
) -> None:
    """Split each `data[bounds[n]:bounds[n + 1]]` into members, filling the other arrays.

    Strings are unescaped. Nested values are respelt as `json.dumps` would, so that a file's layout
    leaves no trace. `values` needs twice the room of `data`. A faulty text gives no members.
    """
    member = 0
    for text in range(len(bounds) - 1):
        i, end = bounds[text], bounds[text + 1]
        k, v = key_ends[member], value_ends[member]
        depth, expected, fault, kind = 0, _VALUE, SOUND, NULL
        while i < end and fault == SOUND:
            c = data[i]
            i += 1
            if c == _SPACE or c == 10 or c == 13 or c == 9:
                continue
            if c == _QUOTE and depth > 0 and expected <= _KEY_OR_END:
                is_key, nested = expected >= _KEY, depth > 1
                out, o = (keys, k) if is_key and not nested else (values, v)
                if nested:
                    out[o] = _QUOTE
                    o += 1
                fault = MALFORMED
                while i < end:
                    c = data[i]
                    i += 1
                    if c >= _SPACE and c != _QUOTE and c != _BACKSLASH:
                        out[o] = c
                        o += 1
                        continue
                    if c == _QUOTE:
                        fault = SOUND
                    if c != _BACKSLASH or i == end:
                        break
                    escape, point = i - 1, -1
                    if data[i] != _U:
                        for n in range(len(_ESCAPES)):
                            if data[i] == _ESCAPES[n]:
                                point = _ESCAPED[n]
                        i += 1
                    else:
                        i = escape
                        while i + 6 <= end and data[i] == _BACKSLASH and data[i + 1] == _U:
                            unit = 0
                            for n in range(i + 2, i + 6):
                                if _ZERO <= data[n] <= _NINE:
                                    unit = unit * 16 + data[n] - _ZERO
                                elif _A <= data[n] | 32 <= _F:
                                    unit = unit * 16 + (data[n] | 32) - _A + 10
                                else:
                                    unit = -1 << 20
                            i += 6
                            if point < 0:
                                point = unit
                                if 0xD800 <= unit < 0xDC00:
                                    continue
                            elif 0xDC00 <= unit < 0xE000:
                                point = 0x10000 + ((point - 0xD800) << 10) + unit - 0xDC00
                            break
                    if point < 0 or 0xD800 <= point < 0xE000:
                        fault = MALFORMED if point < 0 else LONE_SURROGATE
                        break
                    if nested and (point < _SPACE or point in (_QUOTE, _BACKSLASH)):
                        for n in range(escape, i):
                            out[o] = data[n]
                            o += 1
                    else:
                        more = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)
                        out[o] = (0, 0xC0, 0xE0, 0xF0)[more] | point >> 6 * more
                        for n in range(1, more + 1):
                            out[o + n] = 0x80 | point >> 6 * (more - n) & 0x3F
                        o += more + 1
                if nested:
                    out[o] = _QUOTE
                    o += 1
                k, v = (o, v) if is_key and not nested else (k, o)
                if is_key:
                    expected = _COLON
                    continue
                kind = TEXT
            elif (c == _COMMA and expected == _COMMA_OR_END) or (
                c == _COLON_MARK and expected == _COLON
            ):
                expected = _KEY if c == _COMMA and closers[depth] == _CLOSE_OBJECT else _VALUE
                if depth > 1:
                    values[v], values[v + 1] = c, _SPACE
                    v += 2
                continue
            elif c in (_OPEN_ARRAY, _OPEN_OBJECT) and expected <= _VALUE_OR_END:
                if depth == MAX_DEPTH:
                    fault = TOO_DEEP
                    break
                if depth > 0:
                    values[v] = c
                    v += 1
                depth += 1
                closers[depth] = _CLOSE_ARRAY if c == _OPEN_ARRAY else _CLOSE_OBJECT
                expected = _VALUE_OR_END if c == _OPEN_ARRAY else _KEY_OR_END
                continue
            elif c == closers[depth] and expected in (_VALUE_OR_END, _KEY_OR_END, _COMMA_OR_END):
                depth -= 1
                kind = ARRAY if c == _CLOSE_ARRAY else OBJECT
                if depth == 0:
                    expected = _NOTHING
                    continue
                values[v] = c
                v += 1
            elif depth > 0 and expected <= _VALUE_OR_END:
                start, kind = i - 1, LITERAL
                i = digits = start + int(c == _MINUS)
                word = 0
                while i < min(end, digits + 8) and _A <= data[i] | 32 < _OPEN_OBJECT:
                    word = word << 8 | data[i]
                    i += 1
                if word == 0:
                    for part in range(3):
                        if part > 0:
                            if i == end or (data[i] != _DOT if part == 1 else data[i] | 32 != _E):
                                continue
                            i += 1
                            if part == 2 and i < end and (data[i] == _PLUS or data[i] == _MINUS):
                                i += 1
                        digits = i
                        while i < end and _ZERO <= data[i] <= _NINE:
                            i += 1
                        if i == digits or (part == 0 and i > digits + 1 and data[digits] == _ZERO):
                            fault = MALFORMED
                elif word in (_NULL, _NAN) and c != _MINUS:
                    kind = NULL
                elif word != _INFINITY and (c == _MINUS or word not in (_TRUE, _FALSE)):
                    fault = MALFORMED
                for n in range(start, i):
                    values[v] = data[n]
                    v += 1
            else:
                fault = MALFORMED
            expected = _COMMA_OR_END
            if depth == 1 and fault == SOUND:
                kinds[member] = kind
                member += 1
                key_ends[member], value_ends[member] = k, v
        if fault == SOUND and expected != _NOTHING:
            fault = MALFORMED
        if fault != SOUND:
            member, kind = member_ends[text], NULL
        faults[text], containers[text], member_ends[text + 1] = fault, kind, member
