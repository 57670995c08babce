"""The `number` scorer. Arithmetic is exact, and an expression is never evaluated."""

import re
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from evalstrata.scoring.notation import plain_notation
from evalstrata.scoring.numerals import SCALES, spelt_number
from evalstrata.scoring.replies import first_sentence, last_sentence, statements
from evalstrata.scoring.texts import DENIAL
from evalstrata.scoring.units import CHINESE_UNITS, conversion
from evalstrata.scoring.verdict import NO_ANSWER, Options, Verdict, verdict

_NUMBER = re.compile(
    r"""(?<![\dA-Za-z_.])(?<![A-Za-z]\^)
    (?P<sign>(?<![)%])[-负])?(?P<currency>[$€£¥￥][ ]?)?(?P<late_sign>(?<=[$€£¥￥])-)?
    (?P<percent>百分之)?
    (?:(?P<whole>\d{1,9})[ 又](?=\d{1,9}/\d))?
    (?P<digits>\d{1,3}(?:,\d{3}(?!\d)){1,30}(?:\.\d{1,99})?
      |\d{1,3}(?:[ ]\d{3}(?!\d)){1,30}(?:\.\d{1,99})?
      |\d{1,300}(?:\.\d{1,99})?|\.\d{1,99})(?!\d)
    (?:[ ]?/[ ]?(?P<below>\d{1,99}(?:\.\d{1,99})?)(?!\d))?
    (?:(?:[eE]|[ ]?[×x*][ ]?10\^\{?)(?P<power>[-+]?\d{1,3})(?!\d)\}?)?
    (?P<scale>[ ]?(?:[百万亿]|千(?![米克瓦卡焦帕])|(?i:hundred|thousand|[mb]illion|trillion)){1,2}
      |k(?![A-Za-z]))?""",
    re.X | re.A,
)
_UNIT = re.compile(
    rf" ?(%|percent|per cent|(?:{'|'.join(CHINESE_UNITS)})|[°A-Za-zµΩ]+(?:\^?[23²³])?(?:/\w+)?"
    r"|[一-鿿])"
)
_NOT_UNITS = re.compile(
    "a[st]|and|because|but|each|for|i[ns]|o[fnr]|per|since|so|to|total|[。的了]"
)
# `300K` may be a temperature or 300,000.
_MAYBE_SCALES = {*"KMBwW成"}
_OPERATOR = r"(?:[-+×÷*/^~]|x|or|to|或者?|到|至)"
_JOINED_BEFORE = re.compile(
    rf"(?:[\d)]%? ?{_OPERATOR} ?[($]?|\d[:,.']|[\^√][{{(]?|\\[a-z]+ ?\{{|\}}\{{|sqrt ?\(?"
    r"|\bnot |n't |不是|(?:more|less|fewer|greater) than |[大小]于|[<≤≥] ?|^>"
    r"|between \S{1,20} and )$"
)
_JOINED_AFTER = re.compile(rf"%? ?{_OPERATOR} ?[($]?\d|[:,.eE]\d|[\^²³π‰]| ?\\(?:pi|sqrt)| ?√")
# A list gives several answers, and a lone dash may be a sign or a bullet.
_UNCLEAR = re.compile(r"(?:-?[\d.]+(?:, |、| and |和)){1,20}-?[\d.]+|\$?(?:- |—)[\d.]+\$?")
_NO_CANDIDATE = re.compile(
    r"[,，] ?(?:and )?(?:not |而?不是)\$?\d[\d,]*(?:\.\d+)?|\b\d{1,3}% (?:sure|certain|confident)"
    r"|(?:[Cc]onfidence|置信度): ?[\d.]+"
)
# `1.` opens a list of steps.
_ANSWER_FIRST = re.compile(
    r"(?!\W*1\. )\**(-?\$?\d[\d,./]{0,30}?(?:(?!年)[%一-鿿])?)\**"
    r"(?:\.? *\n\s*(?=\**[A-Z一-鿿])|\. (?=[A-Z])|。|[,，] ?(?=because|since|因为))"
)
_ASIDE = re.compile(r"(?<=\S) ?\([^()]{0,200}\)")
_SENTENCES = re.compile(r"(?<=[.!?]) |[。！？\n]")
_CIRCUMSTANCE = re.compile(
    r" (?:after|because|by|during|for|from|if|in|over|per|than|when|with) "
    r"|(?<=[,，])(?:因为|由于|如果|其中|分给|用于)"
)
_MAIN_CLAUSE = re.compile(
    r"[:;,，] ?(?![ \d])|\b(?:is|are|was|were|be|total|equals?|so|and (?:he|she|they)|will|would)\b"
)
_ASSERTED_WORDS = re.compile(
    r"[^,，.。]{0,80}?(?:\b(?:is|are|was|were) |'s |[是为有]|共(?![有是为]))"
    r"([^,，]{1,60})(?:, I [a-z, ]+\.?)?"
)
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_CONCLUSION = re.compile(r"(?i)=|\b(?:so|therefore|thus|gets?|gives|makes)\b|所以|因此|得")
_LEAD_IN = re.compile(r"(?i)(?:[\s*_`\"'$(\[:~]|about|approximately|exactly|大?约)*+")
# Most keys, and most answers in tables, are spelt as we would spell them, and need no parsing.
_PLAIN_INTEGER = re.compile("0|-?[1-9][0-9]*")
_SEARCHED_TAIL = 2_000


class Quantity(NamedTuple):
    value: Fraction
    unit: str = ""
    # Whether the unit follows with no space.
    attached: bool = False


def judge_number(reply: str, key: str, options: Options) -> Verdict:
    if (
        not options["tolerance"]
        and _PLAIN_INTEGER.fullmatch(reply)
        and _PLAIN_INTEGER.fullmatch(key)
    ):
        return verdict(reply == key, reply)
    given, wanted = read_number(reply), _key_quantity(key)
    if given is None or wanted is None:
        return NO_ANSWER
    if given.unit in _MAYBE_SCALES and given.attached and not wanted.unit:
        return NO_ANSWER
    if any(_close(value, wanted.value, options["tolerance"]) for value in _readings(given, wanted)):
        return verdict(True, _spell(wanted))
    return verdict(False, _spell(given if wanted.unit else Quantity(given.value)))


def number_key(key: str, options: Options) -> str | None:
    if _PLAIN_INTEGER.fullmatch(key):
        return key
    quantity = _key_quantity(key)
    return None if quantity is None else _spell(quantity)


@lru_cache(maxsize=1 << 14)
def read_number(reply: str) -> Quantity | None:
    """The number that a reply gives as its answer: the stated one, the opening one, or the last."""
    for statement in statements(reply):
        text = plain_notation(statement.text)
        text = text if statement.quoted else first_sentence(text)
        if _NUMBER.search(text):
            return _pick(text, stated=True)
        if spelt := _spelt(text):
            return spelt
        if statement.quoted:
            return None
    text = reply[-_SEARCHED_TAIL:]
    if (opening := _ANSWER_FIRST.match(reply)) and not _CONCLUSION.search(last_sentence(text)):
        text = opening[1]
    text = plain_notation(text)
    return _pick(text, stated=False) if _NUMBER.search(text) else _spelt(text)


@lru_cache(maxsize=1 << 14)
def _key_quantity(key: str) -> Quantity | None:
    """A key must name one number: `3, 4` or `1:30` is no key for this scorer."""
    text = plain_notation(key)
    if len(_NUMBER.findall(text)) > 1 and not next(statements(key), None):
        return None
    return read_number(key)


def _pick(text: str, *, stated: bool) -> Quantity | None:
    """Choose among a text's numbers; None if the chosen one is part of a sum, range or guess."""
    text = _NO_CANDIDATE.sub("", text)
    text = next(filter(_NUMBER.search, reversed(_SENTENCES.split(text))), text)
    if _NUMBER.search(bare := _ASIDE.sub(" ", text)) and not re.search(r"[-+×*/^=:] ?\(", text):
        text = bare
    if len(bold := list(filter(_NUMBER.search, _BOLD.findall(text)))) == 1:
        text, stated = bold[0], True
    if _NUMBER.search(result := re.split("[=≈]", text)[-1]) and result != text:
        text, stated = result, stated or not _MAIN_CLAUSE.search(result)
    found = list(_NUMBER.finditer(text))
    if not found or _UNCLEAR.fullmatch(text.strip()):
        return None
    leads = stated and _LEAD_IN.fullmatch(text, 0, found[0].start())
    number = found[0] if leads else _last_asserted(text, found)
    before = text[max(0, number.start() - 36) : number.start()]
    if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, number.end()):
        return None
    return _quantity(number, text[number.end() :])


def _last_asserted(sentence: str, found: list[re.Match[str]]) -> re.Match[str]:
    """The last number, passing over those of a closing `for 3 months` or `if he buys 2`."""
    for start in _CIRCUMSTANCE.finditer(sentence, found[0].end()):
        if not _MAIN_CLAUSE.search(sentence, start.start()):
            return [number for number in found if number.start() < start.start()][-1]
    return found[-1]


def _quantity(number: re.Match[str], rest: str) -> Quantity | None:
    value = Fraction(re.sub("[, ]", "", number["digits"]))
    if number["below"]:
        if not (below := Fraction(number["below"])):
            return None
        value = value / below + int(number["whole"] or 0)
    if number["power"]:
        value *= Fraction(10) ** int(number["power"])
    for scale in re.findall(r"[a-z]+|\S", (number["scale"] or "").lower()):
        value *= SCALES.get(scale, 1000)
    # A dollar sign on both sides is LaTeX.
    currency = "" if rest.startswith("$") else (number["currency"] or "").strip()
    unit = "%" if number["percent"] else currency or _unit(rest)
    value = -value if number["sign"] or number["late_sign"] else value
    return Quantity(value, unit, attached=rest.startswith(unit))


def _spelt(text: str) -> Quantity | None:
    """Words count only as the whole answer, or as all that its first clause asserts."""
    if whole := _all_words(text):
        return whole
    asserted = _ASSERTED_WORDS.fullmatch(text)
    found = _all_words(asserted[1]) if asserted and not DENIAL.search(text) else None
    # `It is one possibility` counts nothing.
    return found if found and found.value != 1 else None


def _all_words(text: str) -> Quantity | None:
    """Nothing but a unit may follow, or `one of them` and `一定` would be numbers."""
    spelt = spelt_number(text.strip(" *\"'.。!"))
    if spelt is None:
        return None
    value, rest = spelt
    named = _UNIT.fullmatch(rest) and (rest.isascii() or rest in (*CHINESE_UNITS, *"个只人本次岁"))
    return Quantity(value, _unit(rest)) if not rest or named else None


def _unit(rest: str) -> str:
    found = _UNIT.match(rest.lstrip("*$"))
    if not found or _NOT_UNITS.fullmatch(found[1]):
        return ""
    return "%" if found[1] in ("percent", "per cent") else found[1]


def _readings(given: Quantity, wanted: Quantity) -> list[Fraction]:
    """The values that a reply may mean, in the key's unit."""
    if given.unit and wanted.unit:
        factor = conversion(given.unit, wanted.unit)
        return [] if factor is None else [given.value * factor]
    if "%" in (given.unit, wanted.unit):
        return [given.value, given.value / 100 if given.unit else given.value * 100]
    return [given.value]


def _close(given: Fraction, wanted: Fraction, tolerance: float) -> bool:
    if given == wanted:
        return True
    if not tolerance and given.denominator == wanted.denominator == 1:
        return False
    allowed = Fraction(str(tolerance))
    if given.denominator > 1 or wanted.denominator > 1:
        # Floating-point dust is no error, nor is 0.667 for 2/3.
        rounded = _ends(given) != _ends(wanted) and min(given.denominator, wanted.denominator) > 1
        allowed = max(allowed, Fraction(1, 1000 if rounded else 10**14))
    return abs(given - wanted) <= allowed * abs(wanted)


def _ends(value: Fraction) -> bool:
    """Whether the decimal expansion ends."""
    return pow(10, value.denominator.bit_length(), value.denominator) == 0


def _spell(quantity: Quantity) -> str:
    value, unit, _ = quantity
    text = str(value)
    if value.denominator > 1 and _ends(value):
        text = f"{Context(prec=99).divide(Decimal(value.numerator), value.denominator):f}"
    return f"{text} {unit}".strip()
