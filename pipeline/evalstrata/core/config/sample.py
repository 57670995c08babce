"""The `sample` section."""

from evalstrata.core.config.base import Section


class SampleConfig(Section):
    """The draw."""
