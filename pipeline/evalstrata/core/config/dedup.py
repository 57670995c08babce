"""The `dedup` section."""

from pydantic import Field

from evalstrata.core.config.base import Section


class DedupConfig(Section):
    """Repeats, conflicts and families."""

    threshold: float = Field(0.8, ge=0.5, le=1)
    """Items are similar from this Jaccard similarity of their pairs of adjacent tokens."""
    priority: list[str] = []
    """Sources whose copy of a repeated item survives, best first. Other sources come after."""
    max_family: int = Field(30, ge=2, le=1000)
    """Text that more different questions than this share is a template, and makes no family."""
