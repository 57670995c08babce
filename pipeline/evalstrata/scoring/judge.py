"""Judging many replies at once."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.scoring.scorers import Rule, find_rule

JUDGED_COLUMNS = ["scorer", "answer", "also_accepted", "choices"]


def judge(
    items: pa.Table,
    item_index: ArrayLike,
    replies: pa.Array | pd.Series | Sequence[str | None],
    config: ScoringConfig,
) -> pd.DataFrame:
    """The `outcome` and `extracted` answer of each reply to the item in that row of `items`.

    A null reply, or an item with no key that its scorer can use, gives `error`.
    """
    reply_codes, texts = pd.factorize(pd.array(replies, dtype="str"), use_na_sentinel=False)
    width = max(len(texts), 1)
    pair_codes, pairs = pd.factorize(np.asarray(item_index, np.int64) * width + reply_codes)
    item_codes, rows = pd.factorize(pairs // width)
    questions = _questions(items.select(JUDGED_COLUMNS).take(rows), config)
    said = pa.array(texts, pa.large_string()).to_pylist()
    verdicts = []
    for item, text in zip(item_codes.tolist(), (pairs % width).tolist(), strict=True):
        rule, keys, choices = questions[item]
        verdicts.append(rule.judge(said[text], keys, choices))
    distinct = pd.DataFrame(verdicts, columns=["outcome", "extracted"], dtype="str")
    return distinct.take(pair_codes).reset_index(drop=True)


def canonical_keys(items: pa.Table, config: ScoringConfig) -> pa.Array:
    """Each item's key, spelt as `judge` spells `extracted`; null if it has no usable one."""
    joined = pc.binary_join_element_wise(items["scorer"], items["answer"], "\0")
    encoded = joined.combine_chunks().dictionary_encode()
    rule = cache(lambda name: find_rule(name, config.scorers))
    pairs = (pair.partition("\0") for pair in encoded.dictionary.to_pylist())
    keys = [rule(name).read_key(key) for name, _, key in pairs]
    return pa.array(keys, pa.string()).take(encoded.indices)


def _questions(
    items: pa.Table, config: ScoringConfig
) -> list[tuple[Rule, list[str], list[str] | None]]:
    rule = cache(lambda name: find_rule(name, config.scorers))
    usable = cache(lambda name, key: rule(name).read_key(key) is not None)
    return [
        (rule(name), [key for key in (answer, *(others or ())) if usable(name, key)], choices)
        for name, answer, others, choices in zip(*items.to_pydict().values(), strict=True)
    ]
