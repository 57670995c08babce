"""The `report` section."""

from typing import Literal

from evalstrata.core.config.base import Section


class ReportConfig(Section):
    """The HTML report."""

    language: Literal["en", "zh"] = "en"
    """The language of its headings and explanations."""
