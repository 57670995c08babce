"""The `review` section."""

from evalstrata.core.config.base import Section


class ReviewConfig(Section):
    """The review queue."""
