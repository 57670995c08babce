"""The `pilot` section."""

from evalstrata.core.config.base import Section


class PilotConfig(Section):
    """How models are asked."""
