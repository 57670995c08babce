"""Cut points that suit a new pool, for a person to review."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from evalstrata.core.config.difficulty import DifficultyConfig

_THIN_LEVEL = 0.1
_MOST_CANDIDATES = 30


def propose_levels(
    scores: pa.Array | pa.ChunkedArray, config: DifficultyConfig
) -> dict[str, int | float | None]:
    """Keep the configured levels unless one would be thin; then cut as evenly as scores allow.

    With fewer distinct scores than levels, middle levels are left out.
    """
    rated = np.sort(np.array(scores.drop_null(), np.float64))
    current = [limit for limit in config.levels.values() if limit is not None]
    quantiles = np.linspace(0, len(rated) - 1, _MOST_CANDIDATES).astype(int)
    candidates = [float(score) for score in np.unique(rated[quantiles])[:-1]] if len(rated) else []

    def shares(cuts: tuple[float, ...] | list[float]) -> list[float]:
        ends = np.searchsorted(rated, cuts, side="right")
        return sorted(np.diff([0, *ends, len(rated)]) / len(rated))

    if not candidates or shares(current)[0] >= _THIN_LEVEL:
        return dict(config.levels)
    best = max(combinations(candidates, min(len(current), len(candidates))), key=shares)
    names = config.level_names
    cuts = [int(cut) if cut.is_integer() else cut for cut in best]
    return {**dict(zip(names, cuts, strict=False)), names[-1]: None}
