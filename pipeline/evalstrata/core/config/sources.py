"""The `sources` section."""

from evalstrata.core.config.base import Section


class SourceConfig(Section):
    """One file or glob of candidate items."""

    path: str
