"""The `difficulty` section."""

from evalstrata.core.config.base import Section


class DifficultyConfig(Section):
    """The rule that gives levels."""
