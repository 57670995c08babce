"""The `difficulty` section: the rule that gives levels, as data."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, field_validator, model_validator

from evalstrata.core.config.base import SafeName, Section
from evalstrata.core.names import UNRATED

Extractor = Literal["steps", "entries", "constraints", "format", "length"]

_USUAL_EXTRACTORS: dict[str, Extractor] = {
    "reasoning_steps": "steps",
    "hard_constraints": "constraints",
    "output_format": "format",
    "input_length": "length",
}
_USUAL_RUBRICS = {
    "reasoning_steps": "How many dependent steps a careful solver needs to reach the answer.",
    "hard_constraints": "How many explicit conditions the answer must meet to be acceptable.",
    "distractor_count": "How many pieces of given information are irrelevant to the answer. "
    "Wrong options do not count.",
    "output_format": "The form that the answer must take.",
    "tool_count": "How many different tools must be used.",
    "cross_passage": "1 if the answer combines facts from separate passages, else 0.",
}
_TAG_COLUMNS = {"id", "score", "level", "rule", "signals", "length", "length_band", "tags"}


def _ordered_cuts(cuts: dict[str, float | None]) -> dict[str, float | None]:
    limits = [limit for limit in cuts.values() if limit is not None]
    if len(cuts) < 2 or len(limits) != len(cuts) - 1 or len(set(limits)) < len(limits):
        raise ValueError(
            "give at least two names, each with a different highest value and the last with "
            "null, such as {easy: 3, medium: 6, hard: null}"
        )
    if reserved := {UNRATED, "all"} & cuts.keys():
        raise ValueError(f"the name {min(reserved)!r} is reserved. Choose another")
    return dict(sorted(cuts.items(), key=lambda cut: (cut[1] is None, cut[1])))


Cuts = Annotated[dict[SafeName, int | float | None], AfterValidator(_ordered_cuts)]


class SignalRule(Section):
    """Where a signal comes from, and its points. With no setting, its value is its points."""

    cap: NonNegativeFloat | None = None
    """Count the value up to this much."""
    bands: dict[float, float] | None = None
    """Points from each value upwards: `{1: 1, 2: 2, 4: 3}` scores 1, 2–3 and 4+."""
    points: dict[str, float] | None = None
    """Points for named values, in any case. Other values score 0."""
    weight: float = 1
    """Multiplies the points."""
    derive: Extractor | Literal["usual", "never"] = "usual"
    """The extractor for items that do not declare it. `usual` goes by the signal's name."""
    field: str | None = None
    """The item's field to read, if not the extractor's own or the one named like the signal."""
    rubric: str | None = None
    """What it measures, in the words that `evalstrata label` gives a model."""

    @model_validator(mode="after")
    def _one_way_to_score(self) -> Self:
        if sum(way is not None for way in (self.cap, self.bands, self.points)) > 1:
            raise ValueError("give only one of cap, bands and points")
        return self

    def extractor(self, name: str) -> Extractor | None:
        if self.derive == "usual":
            return _USUAL_EXTRACTORS.get(name)
        return None if self.derive == "never" else self.derive

    def describe(self, name: str) -> str | None:
        return self.rubric or _USUAL_RUBRICS.get(name)


def _usable_signals(signals: dict[str, SignalRule]) -> dict[str, SignalRule]:
    for name, rule in signals.items():
        if name in _TAG_COLUMNS or name.endswith(("_origin", "_points")):
            raise ValueError(f"{name!r} is the name of another column. Rename the signal")
        if rule.extractor(name) == "format" and rule.points is None:
            raise ValueError(f"{name} has named values, so give it points, such as {{json: 1}}")
    return signals


Signals = Annotated[dict[SafeName, SignalRule], AfterValidator(_usable_signals)]


class TaskRule(Section):
    """A task family's own rule. What it leaves out is the common rule's."""

    signals: Signals | None = None
    """Its signals, in place of the common ones."""
    levels: Cuts | None = None
    """Its cut points, for all or some of the common levels."""


class DifficultyConfig(Section):
    """An item's score is the sum of its signals' points; cut points turn it into a level."""

    signals: Signals = Field(
        default_factory=lambda: {
            "reasoning_steps": SignalRule(cap=4),
            "hard_constraints": SignalRule(cap=3),
            "distractor_count": SignalRule(cap=2),
            "output_format": SignalRule(points={"json": 1, "table": 1}),
        }
    )
    """Every signal that scores. A list given here replaces the default one."""
    levels: Cuts = {"easy": 3, "medium": 6, "hard": None}
    """Each level's highest score, with null for the hardest."""
    rules: dict[str, TaskRule] = {}
    """Rules of their own, by `task_type`."""
    length_bands: Cuts = {"short": 40, "medium": 150, "long": None}
    """Each length band's most tokens. Bands are for balancing and give no points."""

    @field_validator("rules", mode="before")
    @classmethod
    def _none_is_empty(cls, rules: object) -> object:
        return rules or {}

    @model_validator(mode="after")
    def _rules_fit_together(self) -> Self:
        named = {name: rule.points is not None for name, rule in self.signals.items()}
        for task, own in self.rules.items():
            levels = list(own.levels or ())
            if levels != [name for name in self.levels if name in levels]:
                raise ValueError(
                    f"the levels of {task} must come from {', '.join(self.levels)}, in that order"
                )
            for name, rule in (own.signals or {}).items():
                if named.setdefault(name, rule.points is not None) != (rule.points is not None):
                    raise ValueError(f"{name} has named values in one rule and numbers in another")
        return self

    @property
    def level_names(self) -> list[str]:
        return list(self.levels)

    @property
    def all_signals(self) -> dict[str, SignalRule]:
        """Every signal of every rule, each as the first rule to name it has it."""
        found = dict(self.signals)
        for own in self.rules.values():
            found |= {name: rule for name, rule in (own.signals or {}).items() if name not in found}
        return found

    def signals_for(self, task_type: str | None) -> dict[str, SignalRule]:
        own = self.rules.get(task_type or "")
        return own.signals if own and own.signals is not None else self.signals

    def levels_for(self, task_type: str | None) -> dict[str, int | float | None]:
        own = self.rules.get(task_type or "")
        return own.levels if own and own.levels else self.levels
