"""Numbers written in English or Chinese words."""

import re
from fractions import Fraction

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {word: value for value, word in enumerate("零一二三四五六七八九")}
    | {"两": 2, "〇": 0}
)
SCALES = {
    "十": 10,
    "百": 100,
    "千": 10**3,
    "万": 10**4,
    "亿": 10**8,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_WORD = "|".join(sorted(_DIGITS | SCALES, key=len, reverse=True))
_WHOLE = rf"(?:(?:{_WORD})(?![a-z])(?<!千(?=[米克瓦]))(?: and |[ -])?){{1,30}}"
_SPELT = re.compile(
    rf"(?P<minus>负|minus |negative )?(?:(?P<below>{_WHOLE})分之)?(?P<whole>{_WHOLE})"
    r"(?:点(?P<decimals>[零一二三四五六七八九]{1,20}))?",
    re.I,
)


def spelt_number(text: str) -> tuple[Fraction, str] | None:
    """The number that the text starts with in words, and the rest of the text."""
    found = _SPELT.match(text)
    if not found or not (below := whole_number(found["below"] or "one")):
        return None
    decimals = "".join(str(_DIGITS[digit]) for digit in found["decimals"] or "零")
    value = (whole_number(found["whole"]) + Fraction(f"0.{decimals}")) / below
    return -value if found["minus"] else value, text[found.end() :]


def whole_number(text: str) -> int:
    """The value of number words, among which there may be digits: `1万5千`."""
    words = re.findall(f"{_WORD}|[0-9]+", text.lower())
    parts: list[int] = []
    for word in words:
        if word in SCALES:
            # A scale multiplies all smaller parts before it: 三百二十|万.
            smaller = 0
            while parts and parts[-1] < SCALES[word]:
                smaller += parts.pop()
            parts.append((smaller or 1) * SCALES[word])
        else:
            parts.append(_DIGITS[word] if word in _DIGITS else int(word))
    if len(words) > 1 and not text.isascii():
        if not SCALES.keys() & words:
            return int("".join(map(str, parts)))
        if words[-2] in SCALES and words[-1] not in SCALES and len(words[-1]) == 1:
            # In speech, 四千二 is 4200.
            parts[-1] *= SCALES[words[-2]] // 10
    return sum(parts)
