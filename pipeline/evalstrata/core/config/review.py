"""The `audit.review` section."""

from pydantic import Field

from evalstrata.core.config.base import Section


class ReviewConfig(Section):
    """The review queue. Model families and the consensus flag are set under `calibrate`."""

    min_suspicion: float = Field(0.1, gt=0, le=1)
    """An item gets a finding, and so a place in the queue, from this suspicion up."""
