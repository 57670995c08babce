"""Take one text field out of JSON Lines, several times faster than a parser of whole records.

Quotes and brackets are checked, which is what a torn or cut line breaks. Other fields' values are
passed over. For anything unusual it gives up, and the caller parses in full.
"""

import numpy as np
import pyarrow as pa
from numba import int64, uint64

from evalstrata.text.kernels import Array, helper, kernel

_ONE = uint64(1)
_FAILED = uint64(0)
_QUOTE, _BACKSLASH, _NEWLINE = b'"\\\n'
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')


def field_of_lines(block: bytes, lines: int, field: str) -> pa.Array | None:
    """The field's text on each line, if each has some. Every line must end in a line feed."""
    assert block.endswith(b"\n"), "The kernel relies on this to stay within the block."
    out, offsets = np.empty(len(block), np.uint8), np.zeros(lines + 1, np.int64)
    key = np.frombuffer(field.encode(), np.uint8)
    if not _extract(np.frombuffer(block, np.uint8), key, out, offsets):
        return None
    texts = pa.LargeStringArray.from_buffers(lines, pa.py_buffer(offsets), pa.py_buffer(out))
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return texts


@kernel
def _extract(data: Array, key: Array, out: Array, offsets: Array) -> bool:
    at = size = uint64(0)
    for line in range(len(offsets) - 1):
        if data[at] != ord("{"):
            return False
        at, depth, wanted, found = at + _ONE, 1, False, False
        while depth:
            byte, at = data[at], at + _ONE
            if byte == _QUOTE:
                at, end = _unescape(data, at, out, size)
                if at == _FAILED or not _may_follow_string(data[at]):
                    return False
                if wanted:
                    size, wanted, found = end, False, end > size
                elif depth == 1 and data[at] == ord(":") and _equals(out, size, end, key):
                    if found:
                        return False
                    at, wanted = at + _ONE, True
            elif byte == _NEWLINE or (wanted and byte != ord(" ")):
                return False
            else:
                # Square and curly brackets differ in one bit.
                depth += (byte | 0x20 == ord("{")) - (byte | 0x20 == ord("}"))
        at += uint64(data[at] == ord("\r"))
        if not found or data[at] != _NEWLINE:
            return False
        at, offsets[line + 1] = at + _ONE, size
    return True


@helper
def _may_follow_string(byte: int) -> bool:
    return byte == ord(",") or byte == ord(":") or byte | 0x20 == ord("}")


@helper
def _equals(out: Array, start: int, stop: int, key: Array) -> bool:
    same = stop - start == uint64(len(key))
    for at in range(len(key) if same else 0):
        same &= out[start + uint64(at)] == key[at]
    return same


@helper
def _unescape(data: Array, at: int, out: Array, size: int) -> tuple[int, int]:
    """Copy a string's content to `out[size:]`. Returns where the string and its copy end."""
    while True:
        byte, at = data[at], at + _ONE
        if byte == _QUOTE:
            return at, size
        if byte == _NEWLINE:
            return _FAILED, size
        if byte != _BACKSLASH:
            out[size], size = byte, size + _ONE
        elif _ESCAPES[data[at]]:
            out[size], size, at = _ESCAPES[data[at]], size + _ONE, at + _ONE
        else:
            code = _code_unit(data, at)
            if 0xD800 <= code < 0xDC00 and data[at + uint64(5)] == _BACKSLASH:
                at += uint64(6)
                low = _code_unit(data, at)
                code = 0x10000 + (code - 0xD800 << 10) + low - 0xDC00 if low >> 10 == 0x37 else -1
            if code < 0:
                return _FAILED, size
            at, size = at + uint64(5), _encode(code, out, size)


@helper
def _code_unit(data: Array, at: int) -> int:
    """The value of `u` and four hexadecimal digits, or -1."""
    if data[at] != ord("u"):
        return -1
    code = 0
    for place in range(1, 5):
        digit = int64(data[at + uint64(place)])
        if not (ord("0") <= digit <= ord("9") or ord("a") <= digit | 0x20 <= ord("f")):
            return -1
        code = code * 16 + (digit & 0x0F) + 9 * (digit >> 6)
    return code


@helper
def _encode(code: int, out: Array, size: int) -> int:
    """Append a code point as UTF-8."""
    more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[size] = (0xFF80 >> more & 0xFF if more else 0) | code >> 6 * more
    for place in range(1, more + 1):
        out[size + uint64(place)] = 0x80 | code >> 6 * (more - place) & 0x3F
    return size + uint64(more + 1)
