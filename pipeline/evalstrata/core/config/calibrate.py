"""The `calibrate` section."""

from typing import Annotated

from pydantic import Field

from evalstrata.core.config.base import Section

Share = Annotated[float, Field(ge=0, le=1)]


class CalibrateConfig(Section):
    """How levels and keys are tested against pilot results."""

    model_families: dict[str, list[str]] = Field(default_factory=dict)
    """Models that share one vote, by name or wildcard: `{llama: ["*llama*"]}`. Case is ignored."""
    unparsed_as_failed: bool = False
    """Count a reply with no readable answer as a failure. By default it is left out."""
    significance: float = Field(0.05, gt=0, lt=1)
    """The chance allowed that a comparison reports any difference between levels that are alike."""
    min_items: int = Field(10, ge=3)
    """With fewer independent items than this, a level's evidence is too thin to test."""
    min_models: int = Field(3, ge=2)
    """An item is flagged only on the replies of this many independent models."""
    irt_min_models: int = Field(10, ge=3)
    """IRT is fitted only in a panel of this many models."""
    consensus: float = Field(0.8, ge=0.5, lt=1)
    """A key is suspect when more than this share of the votes goes to one other answer."""
    easy_pass_rate: Share = 0.5
    """An item in the easiest level is flagged when its pass rate is below this."""
    min_discrimination: float = Field(0.1, ge=-1, le=1)
    """An item in the hardest level is flagged when its item-rest correlation is below this."""
    max_spread: Share = 0.25
    """A level is uneven when the standard deviation of its items' pass rates, less the noise of
    a finite panel, is above this."""
