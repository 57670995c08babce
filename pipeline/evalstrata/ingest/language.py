"""Telling English from Chinese, and both from everything else."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask, matches
from evalstrata.core.names import UNKNOWN
from evalstrata.ingest.columns import per_value

# Words that code and formulas seldom hold, so that a Chinese question about either stays Chinese.
_ENGLISH = (
    r"\b(?:[Tt]he|of|[Ww]h(?:at|ich|o|y)|[Hh]ow|are|does|into|that|you|[Tt]ranslate|means?)\b"
)
_OTHER_LATIN = (
    r"[¿¡ßãõąęłşğığơưđ]|(?i:\b(?:und|ist|wie|nicht|eine?|welche[rs]?|les|est|une|quel(?:le)?s?|"
    r"dans|combien|el|los|las|una|por|que|della|che|sono|het|een|yang|adalah)\b)"
)
_OTHER_SCRIPT = r"[^\p{Latin}\p{Common}\PL]{4}"
_NAMES = {
    "zh": re.compile(r"(?i)(?:zh|zho|chi|cn|chinese)(?:[-_ ](?:cn|hans))?|(?:简体)?中文|汉语|中"),
    "en": re.compile(r"(?i)(?:en|eng|english)(?:[-_ ](?:us|gb))?|英[文语]?"),
}
_CODES = (UNKNOWN, "en", "zh", "ja", "ko")
_CHARACTERS_A_WORD = 1.5


def language_codes(names: pa.Array) -> pa.Array:
    """`en` and `zh` for the usual ways to write them. Other names stay as given."""

    def code(name: str) -> str:
        return next((code for code, spelt in _NAMES.items() if spelt.fullmatch(name)), name)

    return per_value(names, code, pa.string())


def detect_languages(texts: pa.Array) -> pa.Array:
    """`en`, `zh`, `ja`, `ko` or `unknown`, by script and by the commonest words."""

    def have(pattern: str, among: Mask) -> Mask:
        found = np.zeros(len(texts), bool)
        found[among] = matches(texts if among.all() else texts.filter(among), pattern)
        return found

    everywhere = np.ones(len(texts), bool)
    wide = ~mask(pc.string_is_ascii(texts))
    english = have(_ENGLISH, everywhere)
    eastern = have(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]", wide)
    if (mixed := eastern & english).any():
        eastern[mixed] = _mainly_eastern(texts.filter(mixed))
    plain = have("[A-Za-z]{2}", ~eastern & ~english)
    codes = np.zeros(len(texts), np.int64)
    codes[english | (plain & ~have(f"{_OTHER_LATIN}|{_OTHER_SCRIPT}", plain))] = _CODES.index("en")
    codes[eastern] = _CODES.index("zh")
    # A Chinese question may quote Japanese or Korean; their own sentences end in their scripts.
    other = have(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]\PL*$", eastern)
    codes[other] = _CODES.index("ja")
    codes[have(r"\p{Hangul}\PL*$", other)] = _CODES.index("ko")
    return pa.array(_CODES).take(codes)


def _mainly_eastern(texts: pa.Array) -> Mask:
    """A question begins or ends in its own language. If those differ, the most words win."""
    begins = matches(texts, r"^\PL*[^\p{Latin}\PL]")
    ends = matches(texts, r"[^\p{Latin}\PL]\PL*$")
    torn = texts.filter(begins != ends)
    characters = np.array(pc.count_substring_regex(torn, r"[^\p{Latin}\PL]"))
    words = np.array(pc.count_substring_regex(torn, r"[A-Za-z]{2,}"))
    begins[begins != ends] = characters / _CHARACTERS_A_WORD >= words
    return begins
