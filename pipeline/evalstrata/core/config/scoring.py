"""The `scoring` section."""

from typing import Literal

from pydantic import Field, JsonValue

from evalstrata.core.config.base import Section


class ScoringConfig(Section):
    """How replies are judged."""

    scorers: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """Settings by scorer name, as in `number: {tolerance: 0.01}`. A name of your own says which
    `rule` it uses: `rough: {rule: number, tolerance: 0.05}`. Items name theirs in `scorer`."""
    prefer: Literal["imported", "ours"] = "imported"
    """Which verdict counts when a result has both a reply and a harness's or judge's verdict.
    An imported verdict never outlives the key that it was judged against."""
