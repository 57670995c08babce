"""Choosing the items for a pilot, and the file that lists them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.core.config.pilot import PilotConfig
from evalstrata.core.digests import hash_ranks
from evalstrata.scoring.prompts import render_prompts

_CARRIED = ("question_hash", "level", "task_type", "language", "scorer", "also_accepted")


def draw_pilot(pool: pd.DataFrame, per_level: int, seed: int) -> list[int]:
    """The index labels of up to `per_level` items of each level.

    `pool` has id, level, task_type, language and piloted. Items without evidence go first. Each
    draw is from the stratum (task type and language) with the least evidence, counting the draws
    so far; ties go to the task type and language with the least, then to the lowest hash.
    """
    ranked = pool.assign(rank=hash_ranks(f"pilot:{seed}", pool["id"].tolist()))
    ranked = ranked.sort_values(["piloted", "rank"])
    return [row for _, items in ranked.groupby("level") for row in _draw_level(items, per_level)]


def _draw_level(items: pd.DataFrame, size: int) -> list[int]:
    if size >= len(items):
        return items.index.tolist()
    strata = items.groupby(["task_type", "language"]).indices
    members = list(strata.values())
    tasks, languages = (
        np.unique(part, return_inverse=True)[1] for part in zip(*strata, strict=True)
    )
    piloted, ranks = items["piloted"].to_numpy(), items["rank"].to_numpy()
    evidence = np.array([piloted[rows].sum() for rows in members])
    sizes = np.array([len(rows) for rows in members])
    queue, starts = np.concatenate(members), np.cumsum(sizes) - sizes
    taken, drawn = np.zeros_like(sizes), []
    for _ in range(size):
        heads, load = queue[starts + np.minimum(taken, sizes - 1)], evidence + taken
        margins = np.bincount(tasks, load)[tasks] + np.bincount(languages, load)[languages]
        best = np.lexsort((ranks[heads], margins, load, piloted[heads], taken == sizes))[0]
        drawn.append(items.index[heads[best]])
        taken[best] += 1
    return drawn


def plan_records(items: pa.Table, config: PilotConfig) -> list[dict[str, Any]]:
    """A record per item. Inspect reads id, input, target and metadata with no mapping."""
    prompts = render_prompts(items, config).to_pylist()
    return [
        {
            "id": item["id"],
            "item_id": item["id"],
            "input": prompt,
            "target": item["answer"] or "",
            "choices": item["choices"] or [],
            **{name: item[name] for name in _CARRIED},
            "metadata": {"question_hash": item["question_hash"], "level": item["level"]},
        }
        for item, prompt in zip(items.to_pylist(), prompts, strict=True)
    ]
