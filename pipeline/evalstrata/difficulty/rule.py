"""The rule: signals to points, points to a score, a score to a level."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.columns import grouping, mask, whole
from evalstrata.core.config.difficulty import DifficultyConfig, SignalRule
from evalstrata.core.names import UNRATED
from evalstrata.difficulty.signals import read_signal
from evalstrata.difficulty.tags import ability_tags
from evalstrata.text.tokens import count_tokens

COMMON_RULE = "common"
_ALIASES = {"表格": "table", "markdown table": "table", "json格式": "json", "json object": "json"}
ITEM_COLUMNS = [
    *("id", "file", "row", "prompt", "context", "choices", "answer", "solution", "task_type"),
    *("skills", "language", "difficulty_signals", "tags", "extra"),
]


def tag_items(
    items: pa.Table, config: DifficultyConfig, labelled: Mapping[str, pa.Array] | None = None
) -> pa.Table:
    """Give each item its signals, score and level, in the order given.

    `labelled` holds model-labelled values by signal, one per item; they only fill gaps.
    An unknown signal adds nothing, and an item with no known signal but length is unrated.
    """
    lengths = _lengths(items)
    items = items.append_column("length", pa.array(lengths))
    rule_of = pc.index_in(items["task_type"], pa.array(list(config.rules), pa.string()))
    rule_of = np.array(rule_of.fill_null(-1)) + 1

    parts = []
    for number, task in enumerate([None, *config.rules]):
        rows = np.flatnonzero(rule_of == number)
        own = items if len(rows) == len(items) else items.take(rows)
        labels = {name: values.take(rows) for name, values in (labelled or {}).items()}
        parts.append(_apply_rule(own, config, task, labels))
    rated = pa.concat_tables(parts, promote_options="default")
    rated = rated.take(np.argsort(np.argsort(rule_of, kind="stable")))

    return pa.table(
        {
            "id": items["id"],
            **dict(zip(rated.column_names, rated.columns, strict=True)),
            "signals": _signal_map(rated, list(config.all_signals)),
            "length": lengths,
            "length_band": band_names(lengths, config.length_bands),
            "tags": ability_tags(items),
        }
    )


def band_names(values: NDArray[np.number], cuts: Mapping[str, float | None]) -> pa.Array:
    """The name of the first band whose highest value is not exceeded."""
    limits = [limit for limit in cuts.values() if limit is not None]
    return pa.array(list(cuts)).take(np.searchsorted(limits, values))


def _apply_rule(
    items: pa.Table, config: DifficultyConfig, task: str | None, labelled: Mapping[str, pa.Array]
) -> pa.Table:
    score, known = np.zeros(len(items)), np.zeros(len(items), bool)
    columns = {}
    for name, rule in config.signals_for(task).items():
        values, origins = read_signal(items, name, rule, labelled.get(name))
        points, has_value = _points(values, rule), mask(values.is_valid())
        score += np.where(has_value, points, 0)
        if "length" not in (rule.extractor(name), rule.field) and name != "input_length":
            known |= has_value
        columns[name], columns[f"{name}_origin"] = values, origins
        columns[f"{name}_points"] = pa.array(points, mask=~has_value)
    # Weights such as 0.1 must not push a score over a cut point by a rounding error.
    score = score.round(6)
    return pa.table(
        {
            "score": pa.array(score, mask=~known),
            "level": pc.if_else(known, band_names(score, config.levels_for(task)), UNRATED),
            "rule": pa.repeat(task or COMMON_RULE, len(items)),
            **columns,
        }
    )


def _points(values: pa.Array, rule: SignalRule) -> NDArray[np.float64]:
    if rule.points is not None:
        named = {name.lower(): worth for name, worth in rule.points.items()}
        named = {alias: named[name] for alias, name in _ALIASES.items() if name in named} | named
        found = pc.index_in(values, pa.array(list(named), pa.string()))
        points = np.array([*named.values(), 0])[found.fill_null(-1)]
    elif rule.bands is not None:
        starts = sorted(rule.bands)
        band = np.searchsorted(starts, values.fill_null(0), side="right")
        points = np.array([0, *(rule.bands[start] for start in starts)])[band]
    else:
        points = np.minimum(values.fill_null(0), np.inf if rule.cap is None else rule.cap)
    return (points * float(rule.weight)).round(6)


def _lengths(items: pa.Table) -> NDArray[np.int64]:
    texts = (items["prompt"], items["context"], pc.binary_join(items["choices"], "\n"))
    given = (column.fill_null("") for column in texts if column.null_count < len(column))
    return sum((count_tokens(column) for column in given), np.zeros(len(items), np.int64))


def _signal_map(rated: pa.Table, names: list[str]) -> pa.Array:
    owners, keys, values = [np.zeros(0, np.int64)], [], []
    for name in names:
        owners.append(np.flatnonzero(mask(rated[name].is_valid())))
        keys.append(pa.repeat(name, len(owners[-1])))
        values.append(whole(rated[name].drop_null()).cast(pa.string()))
    offsets, order = grouping(np.concatenate(owners), len(rated))
    entries = (whole(pa.chunked_array(parts, pa.string())).take(order) for parts in (keys, values))
    return pa.MapArray.from_arrays(offsets, *entries)
