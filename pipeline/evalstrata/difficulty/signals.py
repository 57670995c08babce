"""One signal's value and origin for each item: declared, else derived, else model-labelled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import field_values, mask, whole
from evalstrata.core.config.difficulty import SignalRule
from evalstrata.core.errors import InputError
from evalstrata.difficulty import extractors

_EXTRACTORS: dict[str, tuple[Callable[[pa.Array], pa.Array], str | None]] = {
    "steps": (extractors.solution_steps, "solution"),
    "entries": (extractors.list_entries, None),
    "constraints": (extractors.prompt_constraints, "prompt"),
    "format": (extractors.asked_format, "prompt"),
}
_TRUTHS = {"true": 1, "yes": 1, "是": 1, "false": 0, "no": 0, "否": 0}


class Signal(NamedTuple):
    values: pa.Array
    origins: pa.Array


def read_signal(
    items: pa.Table, name: str, rule: SignalRule, labelled: pa.Array | None = None
) -> Signal:
    """`items` needs a `length` column. `labelled` holds a model's estimates, as text."""
    kind = pa.float64() if rule.points is None else pa.string()
    extractor = rule.extractor(name)
    declared = _declared(items, name, name if extractor or not rule.field else rule.field)
    is_list = pc.starts_with(declared, "[") if rule.points is None else False
    nothing = pa.nulls(len(items), pa.string())

    values = _typed(items, name, pc.if_else(is_list, nothing, declared), kind)
    signal = _filled(Signal(pa.nulls(len(items), kind), nothing), values, "declared")
    lists = pc.if_else(is_list, declared, nothing)
    signal = _filled(signal, extractors.list_entries(lists).cast(kind), "derived")
    if extractor == "length":
        signal = _filled(signal, whole(items["length"]).cast(kind), "derived")
    elif extractor and signal.values.null_count:
        extract, usual_field = _EXTRACTORS[extractor]
        texts = _texts(items, rule.field or usual_field or name)
        derived = extract(pc.if_else(signal.values.is_null(), texts, nothing))
        signal = _filled(signal, derived.cast(kind), "derived")
    if labelled is not None:
        signal = _filled(signal, _typed(items, name, labelled, kind), "model")
    return signal


def _filled(signal: Signal, values: pa.Array, origin: str) -> Signal:
    if values.null_count == len(values):
        return signal
    fills = pc.and_(signal.values.is_null(), values.is_valid())
    return Signal(pc.coalesce(signal.values, values), pc.if_else(fills, origin, signal.origins))


def _declared(items: pa.Table, name: str, field: str) -> pa.Array:
    given = whole(pc.map_lookup(items["difficulty_signals"], name, "first"))
    texts = pc.utf8_trim_whitespace(pc.coalesce(given, _texts(items, field)))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _texts(items: pa.Table, field: str) -> pa.Array:
    values = field_values(items.drop_columns("difficulty_signals"), field)
    if values is None:
        return pa.nulls(len(items), pa.string())
    if pa.types.is_list(values.type):
        values = pc.binary_join(values, "\n")
    return whole(values).cast(pa.string())


def _typed(items: pa.Table, name: str, texts: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        return pc.utf8_lower(texts)
    distinct = texts.dictionary_encode()
    numbers = [_number(text) for text in distinct.dictionary.to_pylist()]
    values = pa.array(numbers, pa.float64()).take(distinct.indices)
    if values.null_count > texts.null_count:
        at = int(np.argmax(mask(pc.and_(values.is_null(), texts.is_valid()))))
        raise InputError(
            f"expected a number from 0 up, got {texts[at].as_py()[:80]!r}. Correct it, leave it "
            f"blank if it is unknown, or give difficulty.signals.{name} points for named values.",
            file=items["file"][at].as_py(),
            row=items["row"][at].as_py(),
            field=name,
        )
    return values


def _number(text: str) -> float | None:
    try:
        number = float(_TRUTHS.get(text.lower(), text))
    except ValueError:
        return None
    return number if 0 <= number < float("inf") else None
