"""Levels and balanced draws for a DataFrame."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.api.items import as_items, series_text
from evalstrata.core.config.difficulty import DifficultyConfig
from evalstrata.core.config.sample import SampleConfig
from evalstrata.core.config.sources import AnswerIs
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.names import UNRATED
from evalstrata.sampling.draw import draw
from evalstrata.sampling.shortfalls import shortfall_text


def tag(
    frame: pd.DataFrame,
    fields: Mapping[str, Any] | None = None,
    *,
    answer_is: AnswerIs | None = None,
    **rule: Any,
) -> pd.DataFrame:
    """Give each item its signals, `score` and `level`, with the frame's index.

    `fields` and `answer_is` are as for a source in params; `rule` is the `difficulty` section.

    >>> frame = pd.DataFrame({"prompt": ["Add 2 and 3.", "Name a tree."], "steps": [5, None]})
    >>> tag(frame, {"reasoning_steps": "steps"})["level"].tolist()
    ['medium', 'unrated']
    """
    from evalstrata.difficulty.rule import tag_items

    items = as_items(frame, fields, answer_is=answer_is)
    tagged = tag_items(items, DifficultyConfig.checked(**rule))
    return tagged.drop_columns("signals").to_pandas().set_axis(frame.index)


def sample(
    frame: pd.DataFrame, *, keep: Iterable[object] = (), nearest: bool = False, **options: Any
) -> pd.DataFrame:
    """Draw rows as the sample stage does; `options` are those of the `sample` section.

    The frame needs `id` and any balanced columns. `level`, `family` and, with a cap, `task_type`
    are used where present. Ids in `keep` stay where quotas allow. A quota that cannot be met is
    an error; with `nearest` the nearest sample is returned, with `attrs["shortfalls"]`.

    >>> frame = pd.DataFrame({"id": range(40), "language": ["en"] * 30 + ["zh"] * 10})
    >>> sample(frame, size=10, balance={"language": "equal"})["language"].value_counts().tolist()
    [5, 5]
    """
    config = SampleConfig.checked(**options)
    pool = _pool(frame, config)
    present = set(pool["level"].unique().to_pylist())
    named = [*DifficultyConfig().levels, UNRATED]
    if isinstance(config.levels, dict):
        named = list(config.levels)
    levels = [*named, *sorted(present.difference(named))]
    drawn = draw(pool, config, levels, published=[str(name) for name in keep])
    if drawn.shortfalls and not nearest:
        unmet = "\n".join(map(shortfall_text, drawn.shortfalls))
        raise InputError(f"These quotas cannot be met (nearest=True draws anyway):\n{unmet}")
    chosen = frame[np.array(drawn.items["selected"], bool)]
    chosen.attrs["shortfalls"] = drawn.shortfalls
    return chosen


def _pool(frame: pd.DataFrame, config: SampleConfig) -> pa.Table:
    needed = ["id", *config.balance, *(["task_type"] if config.cap else [])]
    for name in (name for name in needed if name not in frame):
        raise InputError(
            f"the frame has no such column. {suggest(name, map(str, frame))}", field=name
        )
    given = [*needed, *(name for name in ("level", "family") if name in frame)]
    columns = {name: series_text(frame[name]) for name in given}
    ids = columns["id"].to_pandas()
    if (bad := ids[ids.duplicated() | ids.isna()]).size:
        raise InputError(f"every row needs an id of its own, unlike {listed(bad)}.", field="id")
    nothing = pa.nulls(len(frame), pa.string())
    columns["level"] = columns.get("level", nothing).fill_null(UNRATED)
    # The prefix keeps an item that has no family out of one that is named like it.
    families = columns.get("family", nothing).to_pandas()
    columns["family"] = pa.array(("family " + families).fillna("item " + ids), pa.string())
    return pa.table(columns)
