"""The `exact` and `regex` scorers."""

import re
import unicodedata
from functools import lru_cache

from evalstrata.scoring.bounded import within
from evalstrata.scoring.replies import (
    between_words,
    final_answer,
    first_sentence,
    holds_words,
    narrow,
)
from evalstrata.scoring.verdict import NO_ANSWER, Options, Verdict, verdict

_WRAPPED = re.compile(r"""(\*\*|[*`"'$])(.+)\1|[《「“](.+)[》」”]|\\text\{(.+)\}""")
_SPACE_BY_CHINESE = re.compile("(?<=[一-鿿]) | (?=[一-鿿])")
_COPULA = re.compile(r"\b(?:is|are|was|were|[Ii]t's)(?: the| an?)? |[是为]|我选")
# Ways to say just one thing: `(C)`, `Paris!`, `Yes, it is.`
_DRESSED = re.compile(
    r"(?i)\(([a-z])\)|(.*[^\W\d]{2})!|(yes|no|true|false)[,.!] (?!.*\bor\b|and (?:yes|no)).*"
)
DENIAL = re.compile(r"(?i)\b(?:not|no|never|wrong|incorrect|false)\b|n't|[不非错]|没有")
_WORDS_IN_A_SENTENCE = 4
_REGEX_SECONDS = 2.0


@lru_cache(maxsize=1 << 14)
def plain_text(text: str, case_sensitive: bool = False) -> str:
    """Text without what formatting adds: width, spacing, wrapping quotes and a final stop."""
    text = " ".join(narrow(unicodedata.normalize("NFC", text)).replace("，", ",").split())
    for _ in range(3):
        text = text.rstrip(".。 ") or text
        if text.count("**") == 1:
            # The other half of the pair went with `**Answer:`.
            text = text.removeprefix("**").removesuffix("**").strip() or text
        if wrapped := _WRAPPED.fullmatch(text):
            text = wrapped[wrapped.lastindex or 0].strip() or text
    text = _SPACE_BY_CHINESE.sub("", text)
    return text if case_sensitive else text.casefold()


def exact_key(key: str, options: Options) -> str | None:
    return plain_text(key, options["case_sensitive"]) or None


def judge_exact(reply: str, key: str, options: Options) -> Verdict:
    wanted, stated = exact_key(key, options), final_answer(reply)
    forms = [reply] if stated == reply else [stated, reply, first_sentence(stated)]
    if len(first_sentence(stated)) >= len(stated) - 1:
        forms.append(predicate(stated))
    readings = [plain_text(form, options["case_sensitive"]) for form in forms]
    readings += [
        found[found.lastindex or 0] for found in map(_DRESSED.fullmatch, readings) if found
    ]
    if wanted and wanted in readings:
        return verdict(True, wanted)
    given = readings[0]
    if not given or (wanted and _mentions(given, wanted)):
        return NO_ANSWER
    return verdict(False, given)


def predicate(sentence: str) -> str:
    """What a plain sentence asserts: `Paris`, of `The capital is Paris.` Empty if it denies."""
    parts = _COPULA.split(sentence)
    return parts[-1] if len(parts) == 2 and not DENIAL.search(parts[0]) else ""


def regex_key(key: str, options: Options) -> str | None:
    if options["pattern"]:
        return exact_key(key, options)
    return key if is_pattern(key) else None


def judge_regex(reply: str, key: str, options: Options) -> Verdict:
    """With a `pattern`, its last match must equal the key; without, the key is the pattern."""
    flags = 0 if options["case_sensitive"] else re.I
    if options["pattern"]:
        found = within(_REGEX_SECONDS, f"{__name__}:last_match", options["pattern"], reply, flags)
        given = plain_text(found or "", options["case_sensitive"])
        return verdict(given == exact_key(key, options), given) if given else NO_ANSWER
    stated = final_answer(reply)
    matched = within(_REGEX_SECONDS, f"{__name__}:matches_whole_words", key, stated, flags)
    return NO_ANSWER if matched is None else verdict(matched, plain_text(stated))


def is_pattern(text: str) -> bool:
    try:
        return bool(re.compile(text).pattern)
    except (re.error, OverflowError, RecursionError):
        return False


def last_match(pattern: str, text: str, flags: int) -> str | None:
    """The last match's first group that took part, or else all of it."""
    found = list(re.finditer(pattern, text, flags))
    return next(filter(None, found[-1].groups()), found[-1][0]) if found else None


def matches_whole_words(pattern: str, text: str, flags: int) -> bool:
    """Whether the pattern matches without splitting a word or number: `4` is not in `42`."""
    compiled = re.compile(pattern, flags)
    return bool(compiled.fullmatch(text)) or any(
        between_words(text, *found.span()) for found in compiled.finditer(text)
    )


def _mentions(text: str, key: str) -> bool:
    """Whether the key stands inside prose or before a remark, which may assert it or deny it."""
    if text.startswith((f"{key} (", f"{key}(")) and not key.isdigit():
        return True
    other_words = re.findall("[一-鿿]|[^ 一-鿿]+", text.replace(key, "", 1))
    return len(other_words) >= _WORDS_IN_A_SENTENCE and holds_words(text, key)
