"""Pass rates by level within one panel, and whether neighbouring levels separate."""

from collections.abc import Sequence
from itertools import pairwise
from math import erfc, sqrt
from typing import Any

import numpy as np
import pandas as pd

from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.core.names import UNRATED
from evalstrata.stats.intervals import Floats, mean_interval
from evalstrata.stats.paired import holm

SEPARATE, PARTLY, NOT_SEPARATE = "separate", "partly", "not_separate"
REVERSED, TOO_THIN, SUSPECT_KEYS = "reversed", "too_thin", "rests_on_suspect_keys"
_BINS = 10


def describe_levels(
    items: pd.DataFrame, scores: Floats, levels: Sequence[str], config: CalibrateConfig
) -> list[dict[str, Any]]:
    """Each level's distribution of pass rates. `items` has level, family and suspect."""
    described = []
    for level in (*levels, UNRATED):
        chosen = (items["level"] == level).to_numpy()
        if not chosen.any():
            continue
        rates, trusted = scores[chosen].mean(axis=1), ~items["suspect"].to_numpy()[chosen]
        families = items["family"].to_numpy()[chosen]
        mean = mean_interval(rates, families)
        thin = len(np.unique(families)) < config.min_items
        spread = None if thin else _true_spread(scores[chosen][trusted])
        bins = np.minimum((rates * _BINS).round(6).astype(int), _BINS - 1)
        described.append(
            {
                "level": level,
                "n": len(rates),
                "pass_rate": round(mean.value, 4),
                "low": round(mean.low, 4),
                "high": round(mean.high, 4),
                "quartiles": np.percentile(rates, [25, 50, 75]).round(4).tolist(),
                "histogram": np.bincount(bins, minlength=_BINS).tolist(),
                "thin": thin,
                "spread": spread,
                "uneven": level != UNRATED and spread is not None and spread > config.max_spread,
                "suspect_keys": int((~trusted).sum()),
                "pass_rate_without_suspects": (
                    round(float(rates[trusted].mean()), 4) if trusted.any() else None
                ),
            }
        )
    return described


def _true_spread(scores: Floats) -> float | None:
    """The items' variance component in a two-way analysis of variance, as a deviation."""
    n, m = scores.shape
    if n < 2 or m < 2:
        return None
    rates = scores.mean(axis=1)
    residuals = scores - rates[:, None] - scores.mean(axis=0) + rates.mean()
    noise = (residuals**2).sum() / ((n - 1) * (m - 1))
    return round(sqrt(max(rates.var(ddof=1) - noise / m, 0)), 4)


def separation(
    items: pd.DataFrame, levels: Sequence[str], config: CalibrateConfig
) -> dict[str, Any]:
    """Test each level against the next harder one that has results.

    `items` has tested_level, family, rate and suspect. A gap that vanishes without the suspect
    keys is not called separation, since a wrong key is not difficulty.
    """
    present = [level for level in levels if (items["tested_level"] == level).any()]
    pairs = _compare(items, present, config)
    if items["suspect"].any():
        trusted = _compare(items[~items["suspect"]], present, config)
        for pair, check in zip(pairs, trusted, strict=True):
            if pair["verdict"] == SEPARATE != check["verdict"]:
                pair["verdict"] = SUSPECT_KEYS
    return {"verdict": _overall({pair["verdict"] for pair in pairs}), "pairs": pairs}


def _overall(verdicts: set[str]) -> str:
    if verdicts <= {TOO_THIN}:
        return TOO_THIN
    if REVERSED in verdicts:
        return REVERSED
    if SEPARATE in verdicts:
        return SEPARATE if len(verdicts) == 1 else PARTLY
    return SUSPECT_KEYS if SUSPECT_KEYS in verdicts else NOT_SEPARATE


def _compare(
    items: pd.DataFrame, levels: Sequence[str], config: CalibrateConfig
) -> list[dict[str, Any]]:
    # Look-alikes pass and fail together, so a family is one observation.
    units = items.groupby(["tested_level", "family"])["rate"].mean().round(9)
    rates = {level: group.to_numpy() for level, group in units.groupby(level=0)}
    pairs, tested, p_values = [], [], []
    for easier, harder in pairwise(levels):
        above, below = (rates.get(level, np.zeros(0)) for level in (easier, harder))
        pair: dict[str, Any] = {"easier": easier, "harder": harder, "n": [len(above), len(below)]}
        pair |= {"gap": None, "superiority": None, "p": None, "verdict": TOO_THIN}
        pairs.append(pair)
        if min(pair["n"]) >= config.min_items:
            superiority, p = mann_whitney(above, below)
            gap = float(above.mean() - below.mean())
            pair |= {"gap": round(gap, 4), "superiority": round(superiority, 4)}
            tested.append(pair)
            p_values.append(p)
    for pair, p in zip(tested, holm(p_values).tolist(), strict=True):
        agreed = p < config.significance and pair["gap"] * (pair["superiority"] - 0.5) > 0
        direction = SEPARATE if pair["gap"] > 0 else REVERSED
        pair |= {"p": float(f"{p:.3g}"), "verdict": direction if agreed else NOT_SEPARATE}
    return pairs


def mann_whitney(above: Floats, below: Floats) -> tuple[float, float]:
    """The chance that a value of `above` exceeds one of `below`, and its two-sided p-value.

    Normal approximation, corrected for ties and continuity. Pass rates pile up near 0 and 1,
    where ranks have more power than means.
    """
    ranks = pd.Series(np.concatenate([above, below])).rank().to_numpy()
    n, m = len(above), len(below)
    excess = float(ranks[:n].sum() - n * ranks.mean())
    variance = n * m / (n + m) * ranks.var(ddof=1)
    p = erfc(max(abs(excess) - 0.5, 0) / sqrt(2 * variance)) if variance else 1.0
    return 0.5 + excess / (n * m), p
