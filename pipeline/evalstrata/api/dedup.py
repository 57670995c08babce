"""Duplicates, conflicts and families in a DataFrame."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from evalstrata.api.items import as_items
from evalstrata.core.config.dedup import DedupConfig
from evalstrata.core.config.sources import AnswerIs
from evalstrata.overlap.dedup.verdicts import deduplicate


def dedup(
    frame: pd.DataFrame | pa.Table,
    fields: Mapping[str, Any] | None = None,
    *,
    threshold: float = 0.8,
    max_family: int = 30,
    embeddings: bool | Mapping[str, Any] = False,
    prefer: Iterable[object] = (),
    answer_is: AnswerIs | None = None,
    options_in_prompt: bool = False,
) -> pd.DataFrame:
    """Find the repeats among items, and the families of those that are merely alike.

    Returns `id`, `status` (`kept`, `duplicate` or `conflict`), `match_id`, `similarity` and
    `family`, with the frame's index. Of several copies, one whose id is in `prefer` survives, else
    the first by id. `fields`, `answer_is` and `options_in_prompt` are as for a source in params,
    and the other options as in the `dedup` section.

    >>> frame = pd.DataFrame(
    ...     {"id": ["a", "b", "c"], "prompt": ["What is 7+8?", "what is 7 + 8", "What is 7-8?"]}
    ... )
    >>> dedup(frame)["status"].tolist()
    ['kept', 'duplicate', 'kept']
    """
    config = DedupConfig.checked(threshold=threshold, max_family=max_family, embeddings=embeddings)
    items = as_items(frame, fields, answer_is=answer_is, options_in_prompt=options_in_prompt)
    preferred = [prefer] if isinstance(prefer, str) else [str(name) for name in prefer]
    verdicts = deduplicate(items, config, preferred).verdicts.to_pandas()
    return verdicts.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else verdicts
