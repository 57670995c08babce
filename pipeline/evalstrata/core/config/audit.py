"""The `audit` section."""

from evalstrata.core.config.base import Section


class AuditConfig(Section):
    """Agreement, coverage and timeliness."""
