"""The `calibrate` section."""

from evalstrata.core.config.base import Section


class CalibrateConfig(Section):
    """How levels are tested against evidence."""
