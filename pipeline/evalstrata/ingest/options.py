"""An item's options, however the source holds them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask, matches
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.schemas import TEXTS
from evalstrata.files.grid import is_blank
from evalstrata.files.json_scan import OBJECT
from evalstrata.files.nested import members
from evalstrata.ingest.columns import (
    Rejections,
    any_entry,
    as_lists,
    entries,
    filled,
    gathered,
    lengths,
    nulls,
    only,
    per_value,
    present,
    replaced,
    shown,
)
from evalstrata.ingest.lists import LABEL, bracketed_lists, letter_index, lettered_options

_SPLIT = pa.struct([("stem", pa.string()), ("options", TEXTS)])
_LABEL = re.compile(rf"\s*{LABEL}")


def read_options(columns: list[pa.Array], rejections: Rejections) -> pa.Array:
    """Options from one column of lists or from a column each. Null where an item has none."""
    size = rejections.size
    if len(columns) == 1 and not pa.types.is_list(columns[0].type):
        columns = [_in_one_cell(filled(columns[0]), rejections)]
    elif not any(pa.types.is_list(column.type) for column in columns):
        return _in_columns(columns, size)
    values, owners, _ = entries(columns[0] if len(columns) == 1 else gathered(columns, size))
    return as_lists(values.fill_null(""), owners, size, null=~any_entry(owners, size))


def _in_columns(columns: list[pa.Array], size: int) -> pa.Array:
    # Empty columns on the right belong to items with more options.
    counts = np.zeros(size, np.int64)
    for count, column in enumerate(columns, 1):
        counts[~is_blank(column)] = count
    owners, places = np.nonzero(np.arange(len(columns)) < counts[:, None])
    values = pa.concat_arrays([nulls(0), *columns]).take(places * size + owners)
    return as_lists(values.fill_null(""), owners, size, null=counts == 0)


def _in_one_cell(texts: pa.Array, rejections: Rejections) -> pa.Array:
    lists = bracketed_lists(texts)
    rest = present(texts) & ~present(lists)
    lists = replaced(lists, rest, _by_letter(texts.filter(rest)))
    rest &= ~present(lists)
    lists = replaced(lists, rest, per_value(texts.filter(rest), _written_out, TEXTS))
    rejections.add(
        rest & ~present(lists),
        lambda row: (
            f'the options {shown(texts, row)} are not a list. Write ["…", "…"], A. … B. …, or '
            "one a line, or say what separates them: `choices: {from: …, split: '|'}`."
        ),
    )
    return lists


def _by_letter(texts: pa.Array) -> pa.Array:
    """Objects such as {"A": …, "B": …}."""
    found = members(texts)
    columns, _ = found.columns()
    columns = {name.upper(): column for name, column in columns.items()}
    if not columns or set(columns) != set(OPTION_LETTERS[: len(columns)]):
        return pa.nulls(len(texts), TEXTS)
    ordered = [columns[letter] for letter in sorted(columns)]
    return only(read_options(ordered, Rejections(len(texts))), found.containers == OBJECT)


def _written_out(text: str) -> list[str] | None:
    if (split := lettered_options(text)) and not split[0]:
        return split[1]
    lines = text.strip().split("\n")
    return lines if len(lines) > 1 and text.lstrip()[0] not in "[{" else None


def split_prompts(prompts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Stems and options. A prompt that does not end in lettered options stays whole, with none."""

    def split(prompt: str) -> tuple[str, list[str] | None]:
        found = lettered_options(prompt)
        return found if found and found[0] else (prompt, None)

    stems, options = per_value(prompts, split, _SPLIT).flatten()
    return stems, options


def in_order(choices: pa.Array) -> pa.Array:
    """Each item's options, sorted by their text."""
    values, owners, _ = entries(choices)
    by = [("owner", "ascending"), ("text", "ascending")]
    order = pc.sort_indices(pa.table({"owner": owners, "text": values}), by)
    return as_lists(values.take(order), owners, len(choices), null=~present(choices))


def without_labels(choices: pa.Array) -> pa.Array:
    """Drop `(A)`, `B.` and the like where every option of an item begins with its own letter."""
    values, owners, places = entries(choices)
    firsts = np.flatnonzero(places == 0)
    labelled = np.zeros(len(choices), bool)
    labelled[owners[firsts]] = matches(values.take(firsts), f"^{_LABEL.pattern}")
    if not labelled.any():
        return choices
    picked = labelled[owners]
    texts = values.filter(picked)
    labels = per_value(pc.utf8_slice_codeunits(texts, 0, 5), _label_place, pa.int64())
    bare = pc.replace_substring_regex(texts, rf"^{_LABEL.pattern}\s*", "", max_replacements=1)
    labelled[owners[picked][np.array(labels) != places[picked]]] = False
    labelled &= any_entry(owners[picked][~is_blank(bare)], len(choices))
    values = replaced(values, labelled[owners], bare.filter(labelled[owners[picked]]))
    return as_lists(values, owners, len(choices), null=~present(choices))


def _label_place(start: str) -> int:
    return letter_index(match[1] or match[2]) if (match := _LABEL.match(start)) else -1


def check_options(choices: pa.Array, rejections: Rejections) -> dict[str, Mask]:
    """Reject impossible numbers of options, and flag doubtful ones."""
    counts, size = lengths(choices), len(choices)
    rejections.add(counts == 1, "has one option. Give at least two, or none.")
    rejections.add(
        counts > len(OPTION_LETTERS), "has more options than the 26 letters. Remove some."
    )
    values, owners, places = entries(choices)
    values = pc.utf8_trim_whitespace(values)
    blank, repeated = is_blank(values), np.zeros(size, bool)
    for gap in range(1, min(counts.max(initial=0), len(OPTION_LETTERS))):
        same = mask(pc.equal(values[gap:], values[:-gap])) & (places[gap:] >= gap) & ~blank[gap:]
        repeated[owners[gap:][same]] = True
    return {"repeated_options": repeated, "blank_option": any_entry(owners[blank], size)}
