"""Why an item may not be drawn."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import has_label, mask
from evalstrata.core.config.sample import SampleConfig


def exclusions(pool: pa.Table, config: SampleConfig, today: str) -> pa.Array:
    """The first reason that bars each item, or null."""
    reviewed = pc.is_in(pool["decision"], pa.array(["keep", "rekey"]))
    leaked = pc.is_in(pool["contamination_status"], pa.array(["question", "question_and_answer"]))
    bars = {
        "withdrawn": has_label(pool["flags"], "withdrawn"),
        "dropped": mask(pc.equal(pool["decision"], "drop")),
        "duplicate": mask(pc.equal(pool["dedup_status"], "duplicate")),
        "conflict": mask(pc.equal(pool["dedup_status"], "conflict")) & ~mask(reviewed),
        "leaked": mask(leaked) & (not config.allow_leaked),
        "expired": mask(pc.less(pool["valid_until"], today)),
    }
    first = np.select(list(bars.values()), range(len(bars)), len(bars))
    return pa.array([*bars, None], pa.string()).take(first)
