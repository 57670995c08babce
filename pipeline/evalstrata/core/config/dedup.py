"""The `dedup` section."""

from evalstrata.core.config.base import Section


class DedupConfig(Section):
    """Repeats, conflicts and families."""

    threshold: float = 0.8
