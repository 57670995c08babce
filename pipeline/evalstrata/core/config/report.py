"""The `report` section."""

from typing import Annotated, Literal

from pydantic import Field

from evalstrata.core.config.base import Section


class ReportConfig(Section):
    """The HTML report."""

    language: Literal["en", "zh"] = "en"
    """The language of its headings and explanations, and of the summary that ends a build."""

    differences: list[Annotated[float, Field(ge=0.001, lt=1)]] = Field(
        [0.1, 0.05, 0.02], min_length=1, max_length=6
    )
    """Differences between two models' scores to size each level for. 0.05 is five points."""
