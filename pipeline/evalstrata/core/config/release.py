"""The `release` section."""

from typing import Self

from pydantic import model_validator

from evalstrata.core.config.base import IsoDate, SafeName, Section


class ReleaseConfig(Section):
    """The version being built."""

    name: SafeName
    """The set's name."""
    version: SafeName
    """The version, in quotes."""
    date: IsoDate
    """The build's "today", in quotes. Expiry and review dates are judged against it."""
    reason: str
    """Why this version exists."""
    parent: SafeName | None = None
    """The published version that this one follows. Its items are kept where quotas allow."""

    @model_validator(mode="after")
    def _follows_another(self) -> Self:
        if self.parent == self.version:
            raise ValueError("a version cannot be its own parent. Give this one a new version")
        return self
