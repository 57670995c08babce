"""The `contamination` section."""

from evalstrata.core.config.base import Section


class ContaminationConfig(Section):
    """The training text to check against."""

    corpus: str = "data/corpora"
