"""An item's key, its other accepted answers, and the scorer that suits them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask, matches
from evalstrata.core.config.sources import AnswerIs
from evalstrata.core.schemas import TEXTS
from evalstrata.files.json_scan import ARRAY, NULL, TEXT
from evalstrata.files.nested import members
from evalstrata.ingest.columns import (
    Rejections,
    any_entry,
    as_lists,
    entries,
    filled,
    gathered,
    lengths,
    only,
    per_value,
    present,
    replaced,
    without_blanks,
)
from evalstrata.ingest.keys import option_keys
from evalstrata.ingest.lists import bracketed_lists
from evalstrata.scoring.scorers import BUILT_IN, IMPORTED

# Leading zeros make a code, not a number.
_WHOLE = r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)"
NUMBER = rf"^[-+−]?(?:{_WHOLE}(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d\d?|%|/[1-9]\d*)?$"
_ONE_OF_SEVERAL = ("exact", "number", "math", IMPORTED)
_NEED_A_KEY = tuple(name for name in BUILT_IN if name != IMPORTED)


class Answers(NamedTuple):
    answer: pa.Array
    also_accepted: pa.Array
    scorer: pa.Array


def read_answers(
    keys: list[pa.Array],
    others: list[pa.Array],
    choices: pa.Array,
    scorer: pa.Array,
    answer_is: AnswerIs | None,
    rejections: Rejections,
) -> Answers:
    """With options, several keys must all be picked. Without, any one of them is right."""
    size, has_options = rejections.size, present(choices)
    lists = without_blanks(gathered([_entries(key, has_options, scorer) for key in keys], size))
    values, owners, places = entries(lists)
    answer = replaced(pa.nulls(size, pa.string()), lengths(lists) > 0, values.filter(places == 0))
    further = (places > 0) & ~has_options[owners]
    also = [as_lists(values.filter(further), owners[further], size)]
    also += [_entries(other, np.ones(size, bool), scorer) for other in others]
    accepted = without_blanks(gathered(also, size))
    if has_options.any():
        letters = option_keys(only(lists, has_options), choices, answer_is, rejections)
        answer = pc.if_else(has_options, letters, answer)
        accepted = _as_letters(accepted, choices, answer_is, rejections)
    _check_scorer(scorer, answer, has_options, rejections)
    return Answers(answer, _distinct(accepted, answer), _with_inferred(scorer, answer, has_options))


def _is_one_of(scorer: pa.Array, names: tuple[str, ...]) -> Mask:
    return mask(pc.is_in(scorer, pa.array(names)))


def _entries(column: pa.Array, any_list: Mask, scorer: pa.Array) -> pa.Array:
    """A cell is one answer unless it is a list of them. To a JSON scorer a list is one answer."""
    if pa.types.is_list(column.type):
        return column
    bracketed = mask(pc.starts_with(column, "["))
    if not bracketed.any():
        return column
    found = members(only(column, bracketed & ~any_list))
    not_text = any_entry(found.parents[found.kinds != TEXT], len(column))
    nested = any_entry(found.parents[found.kinds >= ARRAY], len(column))
    several = np.where(present(scorer), _is_one_of(scorer, _ONE_OF_SEVERAL) & ~nested, ~not_text)
    lists = pc.coalesce(
        bracketed_lists(only(column, bracketed & any_list)),
        only(found.lists(), several & (np.diff(found.offsets) > 0)),
    )
    return gathered([lists, only(filled(column), ~present(lists))], len(column))


def _as_letters(
    accepted: pa.Array, choices: pa.Array, answer_is: AnswerIs | None, rejections: Rejections
) -> pa.Array:
    values, owners, places = entries(accepted)
    lettered = present(choices)[owners]
    for place in np.unique(places[lettered]):
        picked = lettered & (places == place)
        keys = as_lists(values.filter(picked), owners[picked], len(accepted))
        letters = option_keys(keys, choices, answer_is, rejections)
        values = replaced(values, picked, letters.take(owners[picked]))
    return as_lists(values, owners, len(accepted))


def _distinct(accepted: pa.Array, answer: pa.Array) -> pa.Array:
    values, owners, _ = entries(accepted)
    codes = np.array(values.dictionary_encode().indices.fill_null(-1), np.int64)
    keep = np.zeros(len(values), bool)
    keep[np.unique(owners * (len(values) + 1) + codes, return_index=True)[1]] = True
    keep &= present(values) & ~mask(pc.equal(values, answer.take(owners)))
    return as_lists(values.filter(keep), owners[keep], len(accepted)).cast(TEXTS)


def _check_scorer(
    scorer: pa.Array, answer: pa.Array, has_options: Mask, rejections: Rejections
) -> None:
    needs_key = _is_one_of(scorer, _NEED_A_KEY) | (has_options & ~present(scorer))
    rejections.add(
        needs_key & ~present(answer),
        "has no key. Add one, or give it the scorer `imported` if it is judged elsewhere.",
    )
    rejections.add(
        _is_one_of(scorer, ("choice",)) & has_options & mask(pc.greater(pc.utf8_length(answer), 1)),
        "its key names several options, and the scorer `choice` takes one. Use multi_select.",
    )


def _with_inferred(scorer: pa.Array, answer: pa.Array, has_options: Mask) -> pa.Array:
    if not scorer.null_count:
        return scorer
    bracketed = mask(pc.or_(pc.starts_with(answer, "{"), pc.starts_with(answer, "[")))
    cases = {
        IMPORTED: ~present(answer),
        "multi_select": has_options & mask(pc.greater(pc.binary_length(answer), 1)),
        "choice": has_options,
        "number": matches(answer, NUMBER),
        "json": members(only(answer, bracketed)).containers != NULL,
        "exact": np.ones(len(answer), bool),
    }
    inferred = pa.array(list(cases)).take(np.argmax(list(cases.values()), axis=0))
    return pc.coalesce(scorer, inferred)


def scorer_names(texts: pa.Array) -> pa.Array:
    """Built-in names in any case. A scorer of the user's own keeps its spelling."""
    return per_value(texts, lambda n: n.lower() if n.lower() in BUILT_IN else n, pa.string())
