"""What each character is to the tokeniser, and what it folds to.

Classes come from Unicode 3.2, which every Python carries unchanged, and from fixed ranges, so a
newer Python splits text in the same places.
"""

from functools import cache
from unicodedata import ucd_3_2_0 as unicode

import numpy as np
from numpy.typing import NDArray

# The first five are also the kinds of token. A point or comma may belong to a number.
WORD, CJK, NUMBER, SIGN, MARK, POINT, COMMA, SPACE, SILENT = range(9)

_FOLDED_RANGES = (
    *((0, 0x530), (0x1E00, 0x2800), (0x3000, 0x3040)),
    *((0xFB00, 0xFB07), (0xFE30, 0xFE70), (0xFF00, 0xFFF0)),
)
_RANGES = (
    # Scripts written without spaces: Thai and Lao, kana, Han.
    (0x0E00, 0x0F00, CJK),
    (0x3040, 0xA000, CJK),
    (0xF900, 0xFB00, CJK),
    (0x2800, 0x2C00, SIGN),
    (0x2E00, 0x2E80, MARK),
    (0x2E80, 0x3000, CJK),
    (0x3200, 0x3400, SIGN),
    (0xE000, 0xF900, SIGN),
    (0xFE00, 0xFE10, SILENT),
    (0xFE10, 0xFE20, MARK),
    (0xFFF0, 0x10000, SPACE),
)
_CLASSES = {
    **dict.fromkeys("0123456789", NUMBER),
    **dict.fromkeys("#%&*/@\\-()[]{}·′″‴‰§", SIGN),
    **dict.fromkeys("`´،؛؟।", MARK),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", SILENT),
    **dict.fromkeys("々〇", CJK),
    ".": POINT,
    ",": COMMA,
}
_SAME = dict(zip("‐‑‒–−【】〔〕∕∗⋅µ", "-----[][]/*·μ", strict=True))
# These fold to a plain mark but never join digits: 100、200 is two numbers.
_SAME_MARKS = {
    "。": ".",
    "、": ",",
    **dict.fromkeys("‘’´", "'"),
    **dict.fromkeys("“”„「」『』《》", '"'),
}


def _class_of(character: str) -> int:
    if character in _CLASSES:
        return _CLASSES[character]
    if ord(character) in range(0x3040, 0xA000):
        return CJK
    category = unicode.category(character)
    if category == "Cn":
        return SIGN if ord(character) in range(0x2070, 0x2C00) else WORD
    if character in "ⁿⁱ":
        return SIGN
    return {"L": WORD, "M": WORD, "N": SIGN, "S": SIGN, "P": MARK}.get(category[0], SPACE)


def _describe(character: str) -> tuple[int, str]:
    # Only width and ligatures are folded: NFKC as a whole would turn 3² into 32.
    if ord(character) >= 0xFB00:
        plain = unicode.normalize("NFKC", character)
        if len(plain) == 1:
            character = plain
        elif plain.isalpha():
            return WORD, plain
    if character in _SAME_MARKS:
        return MARK, _SAME_MARKS[character]
    character = _SAME.get(character, character)
    kind = _class_of(character)
    if kind == WORD and unicode.category(character) != "Cn":
        folded = unicode.normalize("NFD", character.casefold())
        return kind, folded if len(folded) <= 3 else character
    return kind, character


@cache
def character_table() -> NDArray[np.uint64]:
    """For each 16-bit code point: its class in the low 16 bits, then up to three folded ones."""
    table = np.arange(0x10000, dtype=np.uint64) << np.uint64(16)
    for start, stop, kind in _RANGES:
        table[start:stop] |= np.uint64(kind)
    for code in (*(code for span in _FOLDED_RANGES for code in range(*span)), *map(ord, _CLASSES)):
        entry, folded = _describe(chr(code))
        for place, character in enumerate(folded, start=1):
            entry |= ord(character) << 16 * place
        table[code] = entry
    return table


def fold(text: str) -> str:
    """The text in lower case and plain width, with accents decomposed and invisibles dropped."""
    table = character_table()
    folded = []
    for character in text:
        if ord(character) > 0xFFFF:
            folded.append(character)
        elif (entry := int(table[ord(character)])) & 0xFFFF != SILENT:
            folded += [chr(code) for shift in (16, 32, 48) if (code := entry >> shift & 0xFFFF)]
    return "".join(folded)
