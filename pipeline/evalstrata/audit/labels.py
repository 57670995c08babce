"""From ratings as written to coded questions: one spelling a label, one rating a person an item."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Column, Mask, whole
from evalstrata.core.config.audit import AgreementConfig, LabelConfig, Scale, Weights
from evalstrata.core.digests import hash_ranks
from evalstrata.core.errors import InputError, listed, suggest
from evalstrata.core.ids import resolve_ids
from evalstrata.stats.agreement import Ratings
from evalstrata.stats.agreement_distances import Floats, Ints, cells_of

MAX_ORDERED_VALUES = 5000
_NUMBER = re.compile(r"[+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[+-]?\d\d?)?", re.ASCII)
# How pandas, databases and Excel write a gap.
_SURE_GAPS = {"nan", "<na>", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
# Among words these others may be real labels; among numbers not.
GAPS = _SURE_GAPS | {"na", "n/a", "none", "-", ".", "*"}
MAY_BE_BLANK = "counts as a label; list it under `blank` if it is none."
_TRUTH_VALUES = {"true": "1", "false": "0"}
_USUAL_WEIGHTS: dict[Scale, Weights] = {"nominal": "none", "ordinal": "linear"}


@dataclass(frozen=True)
class Question:
    name: str
    ratings: Ratings
    annotators: list[str]
    values: list[str]
    scale: Scale
    weights: Weights
    # The item and annotator of each rating that was set aside as a repeat.
    repeats: pa.Table
    notes: list[str]


@dataclass(frozen=True)
class Labels:
    # The labelled items' ids in order. Every question's item codes point into them.
    ids: pa.Array
    # Each one's row in the pool, or -1; and whether that is because several sources have the id.
    pool_row: Ints
    ambiguous: Mask
    # Each one's mean of the score that rides with the ratings; NaN where there is none.
    score: Floats
    questions: list[Question]


def code_labels(table: pa.Table, pool_ids: Column, config: AgreementConfig) -> Labels:
    """Code the rows of all files, in the RATINGS schema and with their `file`."""
    written = whole(table["item_id"]).dictionary_encode()
    found = resolve_ids(written.dictionary, pool_ids)
    matched = whole(pool_ids).take(pa.array(found.index, mask=found.index < 0))
    full = pc.coalesce(matched.cast(pa.string()), written.dictionary)
    code = np.array(pc.rank(full, tiebreaker="dense"), np.int64) - 1
    first = np.unique(code, return_index=True)[1]
    ids, item = full.take(first), code[written.indices.to_numpy()]

    names, asked = _spellings(table["question"])
    declared = {label_key(name): settings for name, settings in config.labels.items()}
    for name in config.labels:
        if names and label_key(name) not in map(label_key, names):
            raise InputError(
                f"no file has a question {name!r}. {suggest(name, names)}",
                field="audit.agreement.labels",
            )
    questions = [
        _question(name, table.filter(rows), item[rows], ids, declared.get(label_key(name)), config)
        for name, rows in ((name, asked == place) for place, name in enumerate(names))
    ]
    score = numbers(table["score"], config.strata.by)
    scored = ~np.isnan(score)
    # Summed in a fixed order, so that the order of rows cannot move a tie.
    order = np.flatnonzero(scored)[np.argsort(score[scored])]
    sizes = np.bincount(item[order], minlength=len(ids))
    mean = np.bincount(item[order], score[order], len(ids)) / np.where(sizes, sizes, np.nan)
    return Labels(ids, found.index[first], found.ambiguous[first], mean, questions)


def numbers(column: Column, name: str) -> Floats:
    """A score as floats, with NaN where it is missing."""
    if not pa.types.is_string(column.type):
        return np.array(column.cast(pa.float64()).fill_null(np.nan), float)
    encoded = whole(column).dictionary_encode()
    keys = [label_key(text) for text in encoded.dictionary.to_pylist()]
    if words := [key for key in keys if key and key not in GAPS and not _NUMBER.fullmatch(key)]:
        raise InputError(
            f"strata need numbers, and {name!r} holds {words[0][:40]!r}. Choose another score.",
            field="audit.agreement.strata.by",
        )
    values = [float(key) if _NUMBER.fullmatch(key) else np.nan for key in keys]
    return np.array([*values, np.nan])[encoded.indices.fill_null(-1).to_numpy()]


def label_key(text: str) -> str:
    """`Pass` and `pass` are one label, and so are `1`, `1.0`, `１` and `TRUE`."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())
    text = text.rstrip(".。") or text
    text = _TRUTH_VALUES.get(text, text)
    return f"{Decimal(text).normalize() + 0:f}" if _NUMBER.fullmatch(text) else text


def _spellings(column: Column) -> tuple[list[str], Ints]:
    """One spelling of each distinct value, in a fixed order, and each row's place among them."""
    encoded = whole(column).dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    keys = list(map(label_key, texts))
    spelling: dict[str, str] = {}
    for key, _, text in sorted(zip(keys, map(len, texts), texts, strict=True)):
        spelling.setdefault(key, text)
    place = {key: place for place, key in enumerate(spelling)}
    codes = np.array([place[key] for key in keys], np.int64)
    return list(spelling.values()), codes[encoded.indices.to_numpy()]


def _question(
    name: str,
    table: pa.Table,
    item: Ints,
    ids: pa.Array,
    settings: LabelConfig | None,
    config: AgreementConfig,
) -> Question:
    settings = settings or LabelConfig()
    ordered = settings.order or settings.weights not in (None, "none")
    scale = settings.scale or ("ordinal" if ordered else "nominal")
    weights = settings.weights or _USUAL_WEIGHTS.get(scale, "quadratic")
    values, positions, label, notes = _scale(name, table, scale, settings)
    if len(values) > MAX_ORDERED_VALUES and (scale == "ratio" or weights == "linear"):
        raise InputError(
            f"{len(values):,} distinct values are past the limit of {MAX_ORDERED_VALUES:,} for a "
            "ratio scale or linear weights. Round them, or use an interval scale.",
            field=f"audit.agreement.labels.{name}",
        )
    given = label >= 0
    annotators, annotator = _spellings(table["annotator"].filter(given))
    ratings = Ratings(item[given], annotator, label[given], positions)
    kept, repeated = _one_each(ratings, ids, annotators, config)
    if len(repeated) * 2 > len(kept) and config.repeats == "draw":
        _refuse_rival_files(name, ratings, table["file"].filter(given))
    repeats = pa.table(
        {
            "id": ids.take(ratings.item[repeated]),
            "annotator": pa.array(annotators, pa.string()).take(ratings.annotator[repeated]),
        }
    )
    return Question(name, ratings.where(kept), annotators, values, scale, weights, repeats, notes)


def _scale(
    name: str, table: pa.Table, scale: Scale, settings: LabelConfig
) -> tuple[list[str], Floats, Ints, list[str]]:
    """The scale's values and positions, each row's place on it (-1 if blank), and notes."""
    written, code = _spellings(table["value"])
    keys, order = list(map(label_key, written)), list(dict.fromkeys(map(label_key, settings.order)))
    blank = set(map(label_key, settings.blank))
    gaps = (set(keys) & GAPS) - blank - set(order)
    real = order or [key for key in keys if key not in blank | gaps]
    numeric = bool(real) and all(map(_NUMBER.fullmatch, real))
    notes = []
    sure = gaps if numeric else gaps & _SURE_GAPS
    blank |= sure
    for found, verdict in ((sure, "counts as blank."), (gaps - sure, MAY_BE_BLANK)):
        if found:
            notes.append(f"{listed(map(repr, sorted(found)))} {verdict}")
    if scale == "nominal" and numeric and len(real) > 2 and settings.scale is None:
        notes.append("Its numbers are read as names. Set its `scale` if near misses should count.")

    def refuse(key: str, problem: str) -> InputError:
        row = table.slice(int((code == keys.index(key)).argmax()), 1).to_pylist()[0]
        remedy = f"Correct it, or change audit.agreement.labels.{name}."
        text = f"{row['value'][:60]!r} {problem}. {remedy}"
        return InputError(text, file=row["file"], row=row["row"], field=name)

    used = [key for key in keys if key not in blank]
    for key in used:
        if order and key not in order:
            raise refuse(key, f"is not in the scale's `order` ({listed(settings.order, 12)})")
        if not order and scale != "nominal" and not _NUMBER.fullmatch(key):
            raise refuse(key, f"is no number, so this {scale} scale needs its full `order`")
        if scale == "ratio" and _NUMBER.fullmatch(key) and float(key) < 0:
            raise refuse(key, "is below zero, where a ratio scale starts")

    by_number = scale != "nominal" and numeric and not (order and scale == "ordinal")
    steps = sorted(order or used, key=float) if by_number else order or used
    positions = np.array([float(key) for key in steps] if by_number else range(len(steps)), float)
    place = {key: place for place, key in enumerate(steps) if key not in blank}
    label = np.array([place.get(key, -1) for key in keys], np.int64)[code]
    spelling = dict(zip(keys, written, strict=True))
    return [spelling.get(key, key) for key in steps], positions, label, notes


def _refuse_rival_files(name: str, ratings: Ratings, files: Column) -> None:
    """Files that mostly rate the same things, and differently, are about different questions."""
    encoded = whole(files).dictionary_encode(null_encoding="encode")
    cell = cells_of(ratings.item, ratings.annotator).of_rating
    in_files = np.bincount(cells_of(cell, encoded.indices.to_numpy().astype(np.int64)).group) > 1
    differs = np.bincount(cells_of(cell, ratings.label).group) > 1
    if in_files.mean() > 0.5 and (in_files & differs).any():
        raise InputError(
            f"{listed(encoded.dictionary.to_pylist())} hold different labels of the same items by "
            f"the same annotators, all for {name!r}. Under audit.agreement.files, give each a "
            "`name` if they are different questions, or list its `questions` if each file is one "
            "person's. If they are rounds, set audit.agreement.repeats to first or last."
        )


def _one_each(
    ratings: Ratings, ids: pa.Array, annotators: list[str], config: AgreementConfig
) -> tuple[Ints, Ints]:
    """The rows that count and the repeats, each in order of item and annotator.

    Leaving out people who contradict themselves would flatter agreement, so one rating stays.
    """
    cells = cells_of(ratings.item, ratings.annotator)
    rows = np.arange(len(ratings.item))
    kept = np.empty(len(cells.size), np.int64)
    kept[cells.of_rating] = rows
    again = rows[cells.size[cells.of_rating] > 1]
    if config.repeats == "draw":
        parts = ids.take(ratings.item[again]).to_pylist(), ratings.annotator[again]
        names = [
            f"{item}:{annotators[who]}:{label}"
            for item, who, label in zip(*parts, ratings.label[again], strict=True)
        ]
        preference = hash_ranks(config.seed, names).argsort(kind="stable")
    else:
        preference = np.arange(len(again))[:: 1 if config.repeats == "first" else -1]
    again = again[preference]
    again = again[np.argsort(cells.of_rating[again], kind="stable")]
    repeated, first = np.unique(cells.of_rating[again], return_index=True)
    kept[repeated] = again[first]
    return kept, np.delete(again, first)
