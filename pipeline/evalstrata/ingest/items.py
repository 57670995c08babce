"""From a source's records to validated items."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Mask, mask, with_labels
from evalstrata.core.config.sources import ItemMapping
from evalstrata.core.errors import InputError, listed
from evalstrata.core.hashes import question_hashes
from evalstrata.core.names import UNKNOWN
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.files.raw import find_column
from evalstrata.ingest.answers import read_answers, scorer_names
from evalstrata.ingest.columns import (
    Rejections,
    gathered,
    lengths,
    only,
    present,
    replaced,
    text_map,
    trimmed,
    without_blanks,
)
from evalstrata.ingest.fields import Fields
from evalstrata.ingest.identity import assign_ids
from evalstrata.ingest.keys import AmbiguousKeysError, letter_bits, relabelled
from evalstrata.ingest.language import detect_languages, language_codes
from evalstrata.ingest.lists import label_lists, lettered_options
from evalstrata.ingest.metadata import read_dates, read_signals
from evalstrata.ingest.options import (
    check_options,
    in_order,
    read_options,
    split_prompts,
    without_labels,
)
from evalstrata.ingest.vocabulary import named, option_columns

_PROBED_ROWS = 100
_SHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!")


class Records(NamedTuple):
    """A source's cells as text, and where each record came from."""

    table: pa.Table
    files: pa.Array
    rows: np.ndarray
    file_names: dict[str, str]
    """Each file's short name."""
    dates: dict[str, Mask]
    """Per column, the cells that a spreadsheet holds as dates."""


def make_items(
    records: Records, mapping: ItemMapping, source: str
) -> tuple[pa.Table, dict[int, str]]:
    """One row of ITEM_SCHEMA for each record, with bare ids, and the reasons to reject some."""
    size = len(records.rows)
    rejections = Rejections(size)
    fields = Fields(records.table, mapping, rejections)
    if "prompt" not in fields.names:
        theirs = [name for name in records.table.column_names if not name.startswith("$")]
        raise InputError(
            f"no field is named prompt (there are: {listed(theirs, 20)}). Say which holds the "
            "question, as in `fields: {prompt: question}`. If the file has no header, name its "
            "`columns`."
        )
    columns = _question(fields, mapping, rejections)
    # Hashing is Python and the rest is Arrow, so they share two cores well.
    with ThreadPoolExecutor(1) as thread:
        hashes = thread.submit(question_hashes, pa.table(columns))
        columns["language"] = _languages(fields, columns)
        flags = check_options(columns["choices"], rejections)
        columns |= _description(fields, mapping, rejections)
        try:
            columns |= _answers(fields, columns, mapping, rejections)
        except AmbiguousKeysError as error:
            file, row = records.files[error.index].as_py(), int(records.rows[error.index])
            raise InputError(str(error), file=file, row=row) from error
        columns |= {
            "id": trimmed(fields.text("id")),
            "source": pa.repeat(source, size),
            "file": records.files,
            "row": pa.array(records.rows),
            "flags": with_labels(gathered([], size), flags | _key_flags(records, fields, columns)),
        }
        unused = fields.unused()
        columns |= {"extra": text_map(unused, size), "question_hash": hashes.result()}
    if "choices" not in mapping.fields and columns["choices"].null_count == size:
        _check_no_options_are_lost(unused, columns)
    columns["id"] = assign_ids(pa.table(columns), records.file_names, rejections)
    items = pa.table([columns[name] for name in ITEM_SCHEMA.names], schema=ITEM_SCHEMA)
    return items, rejections.reasons


def _question(fields: Fields, mapping: ItemMapping, rejections: Rejections) -> dict[str, pa.Array]:
    prompts = fields.text("prompt")
    rejections.add(~present(prompts), "has no prompt. Write the question, or remove the row.")
    choices = without_labels(read_options(fields.columns("choices"), rejections))
    if (constant := fields.constant("choices")) is not None:
        choices = pc.coalesce(choices, read_options([constant], rejections))
    if mapping.options_in_prompt:
        bare = ~present(choices)
        stems, options = split_prompts(prompts.filter(bare))
        prompts, choices = replaced(prompts, bare, stems), replaced(choices, bare, options)
    if mapping.sort_options:
        choices = in_order(choices)
    return {"prompt": prompts.fill_null(""), "context": fields.text("context"), "choices": choices}


def _answers(
    fields: Fields, columns: dict[str, pa.Array], mapping: ItemMapping, rejections: Rejections
) -> dict[str, pa.Array]:
    keys, others = (_with_constant(fields, name) for name in ("answer", "also_accepted"))
    scorer = scorer_names(trimmed(fields.text("scorer")))
    choices = columns["choices"]
    # Where JSON is asked for, a list is that JSON and not several accepted answers.
    wants_json = pc.equal(
        pc.map_lookup(columns["difficulty_signals"], "output_format", "first"), "json"
    )
    if keys and pa.types.is_string(keys[0].type):
        is_json = mask(pc.and_(wants_json, pc.starts_with(keys[0], "["))) & ~present(choices)
        scorer = pc.coalesce(scorer, only(pa.repeat("json", fields.size), is_json))
    answer_is = mapping.answer_is
    if keys and (labels := fields.columns("option_labels")):
        keys = [relabelled(fields.text("answer"), read_options(labels, rejections), rejections)]
        answer_is = "letter"
    return read_answers(keys, others, choices, scorer, answer_is, rejections)._asdict()


def _check_no_options_are_lost(unused: dict[str, pa.Array], columns: dict[str, pa.Array]) -> None:
    """A key such as `B` is no answer to a question whose options were left among the extras."""
    lost = named("choices", unused)[:1] or option_columns(unused)
    if not lost:
        return
    rows = np.flatnonzero(present(unused[lost[0]]))[:_PROBED_ROWS]
    asked = zip(
        *(columns[name].take(rows).to_pylist() for name in ("prompt", "answer")), strict=True
    )
    unanswerable = [
        key and letter_bits(key) and not lettered_options(prompt) for prompt, key in asked
    ]
    if sum(map(bool, unanswerable)) > len(rows) / 2:
        theirs = lost[0] if len(lost) == 1 else f"[{', '.join(lost)}]"
        raise InputError(
            f"its keys are letters, but its options are not mapped. Write `choices: {theirs}` "
            "under `fields`, or `choices: null` if these are no options."
        )


def _with_constant(fields: Fields, name: str) -> list[pa.Array]:
    columns = fields.columns(name)
    if (constant := fields.constant(name)) is None:
        return columns
    return [*columns, only(constant, lengths(without_blanks(gathered(columns, fields.size))) == 0)]


def _description(
    fields: Fields, mapping: ItemMapping, rejections: Rejections
) -> dict[str, pa.Array]:
    defaults = {"task_type": UNKNOWN, "domain": UNKNOWN, "split": "candidate"}
    defaults["license"] = mapping.license
    columns = {
        name: trimmed(fields.text(name)).fill_null(usual) for name, usual in defaults.items()
    }
    for name in ("skills", "tags"):
        found = _with_constant(fields, name)
        lists = [each if pa.types.is_list(each.type) else label_lists(each) for each in found]
        columns[name] = without_blanks(gathered(lists, fields.size))
    for name in ("valid_until", "reviewed_on"):
        columns[name] = read_dates(fields, name, rejections)
    columns["difficulty_signals"] = read_signals(fields, rejections)
    return columns | {"solution": fields.text("solution")}


def _languages(fields: Fields, columns: dict[str, pa.Array]) -> pa.Array:
    languages = language_codes(trimmed(fields.text("language")))
    if not (open_ := ~present(languages)).any():
        return languages
    prompts = columns["prompt"]
    languages = replaced(
        languages, open_, detect_languages(prompts if open_.all() else prompts.filter(open_))
    )
    # A prompt such as `7 + 8 = ?` says nothing, but its passage or options may.
    open_ &= mask(pc.equal(languages, UNKNOWN))
    parts = [columns[name].filter(open_) for name in ("prompt", "context", "choices")]
    parts[-1] = pc.binary_join(parts[-1], " ")
    texts = pc.binary_join_element_wise(*parts, " ", null_handling="replace")
    return replaced(languages, open_, detect_languages(texts))


def _key_flags(records: Records, fields: Fields, columns: dict[str, pa.Array]) -> dict[str, Mask]:
    def date_typed(name: str) -> Mask:
        paths = fields.rules[name].reads if name in fields.rules else []
        found = [records.dates[c] for path in paths if (c := find_column(records.dates, path))]
        return np.logical_or.reduce([np.zeros(fields.size, bool), *found])

    keyed = present(columns["answer"])
    return {
        "date_typed_answer": date_typed("answer"),
        "date_typed_option": date_typed("choices"),
        "spreadsheet_error": mask(pc.is_in(columns["answer"], pa.array(_SHEET_ERRORS))),
        "no_key": ~keyed & ~present(fields.text("scorer")) & keyed.any(),
    }
