"""Rewriting the many ways to write a number into the few that the `number` scorer reads."""

import re
import unicodedata
from collections.abc import Callable

from evalstrata.scoring.numerals import whole_number
from evalstrata.scoring.replies import narrow

_LATEX = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\{,\}|,\\!|(?<=\d)\\,(?=\d{3})", ","),
        (r"\\[dt]?frac\s?(?:\{(-?[\d.]{1,40})\}|(\d))\s?(?:\{([\d.]{1,40})\}|(\d))", r" \1\2/\3\4"),
        (r"- (?=\d+/)", "-"),
        (r"\\(?:text\w{0,2}|math\w{2}|mbox)\s?\{([^{}]{0,200})\}", r"\1"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\(?:times|cdot)", "×"),
        (r"\\approx", "≈"),
        (r"\\(?=[$%])|\\[()\[\]!]", ""),
        (r"\\[,; ]", " "),
    )
]
_MONEY_SCALES = {"k": "thousand", "m": "million", "b": "billion"}
_Rewrite = tuple[str, str | Callable[[re.Match[str]], str]]
# Each pattern starts with a literal or a set of them, which `re` can skip ahead to.
_ENGLISH: list[_Rewrite] = [
    (r"(?:minus|Minus|negative|Negative) (?=\$?\d)", "-"),
    (r" and a half\b(?<=\d and a half)", " 1/2"),
    (r"-(?<=\d-)(?=[mb]illion|thousand)", " "),
    (r"bn\b(?<=[\d ]bn)", " billion"),
    (r"\*\*(?<=\d\*\*)(?=\d)", "^"),
    (r"(USD|RMB|CNY|EUR|GBP)(?=\d)", r"\1 "),
    (r"([$€£¥][\d.,]{1,20})([KmMB])\b", lambda sum: f"{sum[1]} {_MONEY_SCALES[sum[2].lower()]}"),
]
_BEYOND_ASCII: list[_Rewrite] = [
    ("萬", "万"),
    ("億", "亿"),
    (r"(?:零下|负的?) ?(?=\d)", "-"),
    (r"(?<=\d)个半", " 1/2个"),
    (" ?([¼-¾⅐-⅞])", lambda part: " " + unicodedata.normalize("NFKC", part[1]).replace("⁄", "/")),
    # `100，200` may be two numbers; `4，200` hardly is.
    (r"(?<![\d.，])\d\d?(?:，\d{3}){1,9}(?!\d)", lambda number: number[0].replace("，", ",")),
    (
        r"(?<![\d.,])(?!\d+十[^\d万亿])(?:\d{1,4} ?[十百千万亿]{1,2}零?(?: (?=\d ?[百千]))?){1,6}"
        r"(?<!千(?=[米克瓦卡焦帕]))(?:\d{1,4}(?![\d.]))?",
        lambda number: str(whole_number(number[0])),
    ),
]


def plain_notation(text: str) -> str:
    """The text without LaTeX, with signs as `-`, and with `1万5千` as `15000`."""
    text = narrow(text)
    if "\\" in text or "{" in text:
        for command, plain in _LATEX:
            text = command.sub(plain, text)
        text = re.sub(" {2,}", " ", text)
    for pattern, rewritten in _ENGLISH if text.isascii() else _ENGLISH + _BEYOND_ASCII:
        text = re.sub(pattern, rewritten, text)
    return text
