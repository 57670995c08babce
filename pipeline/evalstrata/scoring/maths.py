"""The `math` scorer: symbolic equality by Math-Verify, within a time limit."""

import re
from importlib.util import find_spec

from evalstrata.core.errors import import_extra
from evalstrata.core.names import CORRECT
from evalstrata.scoring.bounded import within
from evalstrata.scoring.numbers import judge_number, number_key
from evalstrata.scoring.replies import first_sentence, narrow, statements
from evalstrata.scoring.verdict import NO_ANSWER, Options, Verdict, verdict

_FORMULA = re.compile(r"\$\$?([^$]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.S)
_POWER_TOWER = re.compile(r"(?:(?:\^|\*\*)[\s{(]*+\d++[\s})]*+){3}")
_NUMERAL = re.compile(r"-?[\d.,/]+(?:e-?\d+)?(?:\\?%)?")
_PROSE = re.compile(r"(?<![\\{A-Za-z])[A-Za-z]{2,} [A-Za-z]{2,}")
_LONGEST_FORMULA = 1_000


def math_key(key: str, options: Options) -> str | None:
    formula = _formula(key)
    return formula and "".join(formula.split())


def judge_math(reply: str, key: str, options: Options) -> Verdict:
    if find_spec("math_verify") is None:
        import_extra("math_verify", extra="math")
    given, wanted = _formula(reply), _formula(key)
    if not given or not wanted:
        return NO_ANSWER
    if math_key(given, options) == math_key(key, options):
        return verdict(True, "".join(wanted.split()))
    if all(_NUMERAL.fullmatch(formula) and number_key(formula, {}) for formula in (given, wanted)):
        # Most answers are plain numbers, which need no algebra.
        found = judge_number(given, wanted, {"tolerance": 0})
        return verdict(True, wanted) if found.outcome == CORRECT else found
    if _POWER_TOWER.search(given):
        return NO_ANSWER
    equal = within(options["seconds"], "evalstrata.scoring.symbolic:are_equal", given, wanted)
    if equal is None:
        return NO_ANSWER
    return verdict(equal, "".join((wanted if equal else given).split()))


def _formula(text: str) -> str | None:
    stated = next(statements(text), None)
    text = narrow(first_sentence(stated.text) if stated else text[-4 * _LONGEST_FORMULA :])
    if formulas := _FORMULA.findall(text):
        text = "".join(formulas[0 if stated else -1])
    elif _PROSE.search(text):
        text = re.split(r"\bis |=", text)[-1]
    text = text.strip(" \n*.。")
    return text if 0 < len(text) <= _LONGEST_FORMULA and not _PROSE.search(text) else None
