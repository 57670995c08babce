"""The scorers by name, and the verdict on one reply. Only the standard library is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from evalstrata.core.errors import InputError, suggest
from evalstrata.core.names import CORRECT, ERROR
from evalstrata.scoring import choices, maths, numbers, structures, texts
from evalstrata.scoring.replies import without_reasoning
from evalstrata.scoring.verdict import NO_ANSWER, Options, Scorer, Verdict

ENTRY_POINTS = "evalstrata.scorers"
IMPORTED = "imported"

_NO_VERDICT = Verdict(ERROR)

BUILT_IN = {
    "exact": Scorer("1", texts.judge_exact, texts.exact_key, {"case_sensitive": False}),
    "number": Scorer("1", numbers.judge_number, numbers.number_key, {"tolerance": 0.0}),
    "choice": Scorer("1", choices.judge_choice, choices.choice_key),
    "multi_select": Scorer("1", choices.judge_multi_select, choices.letters_key),
    "regex": Scorer(
        "1", texts.judge_regex, texts.regex_key, {"pattern": "", "case_sensitive": True}
    ),
    "json": Scorer("1", structures.judge_json, structures.json_key),
    "json_schema": Scorer("1", structures.judge_schema, structures.schema_key),
    "literal": Scorer("1", structures.judge_literal, structures.literal_key),
    "math": Scorer("1", maths.judge_math, maths.math_key, {"seconds": 10.0}),
    IMPORTED: Scorer("1", lambda *_: _NO_VERDICT, lambda *_: None),
}


@dataclass(frozen=True)
class Rule:
    """A scorer with its settings filled in."""

    name: str
    scorer: Scorer
    settings: Options

    def read_key(self, key: str | None) -> str | None:
        """The key as answers are extracted, or None if this rule cannot use it."""
        return None if key is None else self.scorer.read_key(key, self.settings)

    def judge(
        self, reply: str | None, keys: Sequence[str], options: Sequence[str] | None = None
    ) -> Verdict:
        """Judge a reply against usable keys. With no reply or no key, the outcome is `error`."""
        if reply is None or not keys:
            return _NO_VERDICT
        if not (reply := without_reasoning(reply)):
            return NO_ANSWER
        settings = {**self.settings, "choices": options}
        verdicts = [self.scorer.judge(reply, key, settings) for key in keys]
        return next((found for found in verdicts if found.outcome == CORRECT), verdicts[0])


def score_reply(
    reply: str | None,
    key: str | None,
    scorer: str = "exact",
    *,
    choices: Sequence[str] | None = None,
    also_accepted: Sequence[str] = (),
    **settings: Any,
) -> Verdict:
    """Judge one reply to one item, exactly as the pipeline does.

    >>> score_reply("She pays $4,200.00.", "4200", "number")
    Verdict(outcome='correct', extracted='4200')
    >>> score_reply("答案是C。", "B", "choice", choices=["甲", "乙", "丙"])
    Verdict(outcome='wrong', extracted='C')
    """
    rule = find_rule(scorer, {scorer: settings})
    keys = [each for each in (key, *also_accepted) if each and rule.read_key(each) is not None]
    return rule.judge(reply, keys, choices)


def find_rule(name: str, configured: Mapping[str, Options]) -> Rule:
    """The rule behind a scorer's name, given the `scoring.scorers` param."""
    given = dict(configured.get(name, {}))
    rule = str(given.pop("rule", name))
    scorer = BUILT_IN.get(rule) or _installed(rule)
    if scorer is None:
        known = [*BUILT_IN, *(other for other in configured if other != name)]
        raise InputError(
            f"There is no scorer {rule!r}. {suggest(rule, known)} A name of your own needs a "
            "`rule` under scoring.scorers in params.yaml, or an installed plug-in."
        )
    for setting, value in given.items():
        if fault := _fault(setting, value, scorer.defaults):
            raise InputError(fault, field=f"scoring.scorers.{name}.{setting}")
    return Rule(rule, scorer, {**scorer.defaults, **given})


def _fault(setting: str, value: Any, defaults: Options) -> str | None:
    if setting not in defaults:
        return f"this scorer has no such setting. {suggest(setting, defaults)}"
    default = defaults[setting]
    if type(default) is float:
        fits = type(value) in (int, float) and value >= 0
        return None if fits else f"expected a number from 0 up, got {value!r}."
    if default is not None and type(value) is not type(default):
        return f"expected a value like {default!r}, got {value!r}."
    if setting == "pattern" and value and not texts.is_pattern(value):
        return f"{value!r} is not a regular expression. Check its brackets and backslashes."
    return None


@cache
def _installed(name: str) -> Scorer | None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        if not isinstance(scorer := entry.load(), Scorer):
            raise InputError(f"The plug-in {entry.value} must be an evalstrata Scorer.")
        return scorer
    return None
