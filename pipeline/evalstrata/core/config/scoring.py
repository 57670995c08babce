"""The `scoring` section."""

from evalstrata.core.config.base import Section


class ScoringConfig(Section):
    """How replies are judged."""
