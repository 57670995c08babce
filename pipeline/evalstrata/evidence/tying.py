"""Tying each result to the item, and the content, that it answered."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.digests import bytes_digest
from evalstrata.core.errors import InputError
from evalstrata.core.ids import resolve_ids
from evalstrata.core.names import OPTION_LETTERS, WRONG
from evalstrata.evidence.content import QuestionIndex, option_order, shows
from evalstrata.evidence.runs import Run, make_rows

_LISTED_IDS = 20

PROBLEMS = {
    "unknown_id": "name no item",
    "ambiguous_id": "name an id that several sources have; write <source>/<id>",
    "other_content": "answer another question than the item now asks",
    "edited_since": "answer a question that has been edited since",
    "repeated": "repeat a model, run and item",
    "key_changed": "are verdicts on a key that has changed since, with no reply to judge again",
    "unusable_key": "are for items with no verdict, and no key that their scorer can use",
}


@dataclass
class Problems:
    """Results that were set aside: per kind, their count and the first ids."""

    found: dict[str, dict[str, Any]] = field(default_factory=dict)

    def note(self, kind: str, ids: pd.Series) -> None:
        if len(ids):
            entry = self.found.setdefault(kind, {"count": 0, "ids": []})
            entry["count"] += len(ids)
            entry["ids"] = sorted({*entry["ids"], *ids.fillna("").unique()})[:_LISTED_IDS]

    def without(self, kind: str, rows: pd.DataFrame, faulty: Any) -> pd.DataFrame:
        faulty = np.asarray(faulty, bool)
        self.note(kind, rows["id"][faulty])
        return rows[~faulty] if faulty.any() else rows


def describe_problems(problems: dict[str, dict[str, Any]]) -> list[str]:
    """A sentence for each kind of result that was set aside."""
    return [
        f"Set aside {entry['count']:,} result(s) that {PROBLEMS[kind]}"
        + (f" (such as {', '.join(ids)})." if (ids := [i for i in entry["ids"] if i][:3]) else ".")
        for kind, entry in problems.items()
    ]


def tie_runs(
    runs: Sequence[Run],
    items: pa.Table,
    config: ScoringConfig,
    problems: Problems,
    *,
    trust_ids: bool = False,
) -> pd.DataFrame:
    """All runs' rows that answer an item as it stands, with full ids.

    Adds `run` (a place in `runs`), `item` (a row of `items`), `question` (its hash), `key`
    (a mark of the keys that a verdict was judged against) and `order` (of shuffled options).
    """
    rows = pd.concat([make_rows([]), *(run.rows for run in runs)], ignore_index=True)
    rows["run"] = np.repeat(np.arange(len(runs)), [len(run.rows) for run in runs])
    codes, given = pd.factorize(rows["id"].fillna(""))
    found = resolve_ids(pa.array(given, pa.string()), items["id"])
    rows["item"] = found.index[codes]
    _find_by_text(rows, items, [bool(run.facts.get("numbered")) for run in runs])
    rows = problems.without("ambiguous_id", rows, found.ambiguous[codes] & (rows["item"] < 0))
    rows = problems.without("unknown_id", rows, rows["item"] < 0)
    rows = rows.assign(id=column_at(items, "id", rows["item"]))
    hashes = column_at(items, "question_hash", rows["item"])
    stated = rows["question_hash"].str.strip()
    other = stated.notna() & (stated != hashes)
    if not trust_ids:
        other |= stated.isna() & ~_text_agrees(rows, items)
    rows = problems.without("other_content", rows.assign(question=hashes), other)
    rows = _once_each(rows, runs, problems)
    rows = rows.assign(order=_orders(rows, items))
    return rows.assign(key=_judged_keys(rows, items, config)).reset_index(drop=True)


def column_at(items: pa.Table, name: str, rows: pd.Series) -> pd.Series:
    return items[name].take(rows.to_numpy()).to_pandas().set_axis(rows.index)


def key_marks(items: pa.Table, rows: pd.Series) -> pd.Series:
    """For these items, the short digests of their accepted keys, joined by dots."""
    codes, distinct = pd.factorize(rows)
    keys = items.select(["answer", "also_accepted"]).take(np.asarray(distinct, np.int64))
    marks = [
        _mark([key for key in (answer, *(others or ())) if key is not None])
        for answer, others in zip(*keys.to_pydict().values(), strict=True)
    ]
    return pd.Series(pd.array(marks, dtype="str").take(codes), index=rows.index)


def in_our_letters(letters: str, order: str) -> str:
    """Turn letters of shuffled options into the item's own."""
    return "".join(sorted(letters.translate(str.maketrans(OPTION_LETTERS[: len(order)], order))))


def _mark(keys: list[str]) -> str:
    return ".".join(sorted({bytes_digest(key.encode())[:8] for key in keys})) or "none"


def _find_by_text(rows: pd.DataFrame, items: pa.Table, numbered: list[bool]) -> None:
    """Look up by their text the rows with no usable id. A log's own numbering is only a hint."""
    text = rows["question"].fillna(rows["shown"])
    lost = text.notna() & ((rows["item"] < 0) | np.array(numbered, bool)[rows["run"]])
    if lost.any():
        index = QuestionIndex(items)
        asked = zip(text[lost], rows["shown"][lost].fillna(""), rows["item"][lost], strict=True)
        rows.loc[lost, "item"] = [index.find(*each) for each in asked]


def _text_agrees(rows: pd.DataFrame, items: pa.Table) -> NDArray[np.bool_]:
    agrees = np.ones(len(rows), bool)
    told = (rows["question"].notna() | rows["shown"].notna()).to_numpy()
    checked = rows[told]
    asked = items.select(["prompt", "context", "choices"]).take(checked["item"].to_numpy())
    texts = zip(checked["question"].fillna(""), checked["shown"].fillna(""), strict=True)
    agrees[told] = [shows(item, *text) for item, text in zip(asked.to_pylist(), texts, strict=True)]
    return agrees


def _once_each(rows: pd.DataFrame, runs: Sequence[Run], problems: Problems) -> pd.DataFrame:
    """A result given twice counts once. If the two differ, neither can be trusted."""
    place = ["run", "item", "repeat"]
    if not rows.duplicated(place).any():
        return rows
    rows = problems.without("repeated", rows, rows.duplicated([*place, "reply", "verdict"]))
    differ = rows.duplicated(place, keep=False)
    for run, count in differ.groupby(rows["run"]).agg(["sum", "mean"]).iterrows():
        if count["sum"] > _LISTED_IDS and count["mean"] > 0.1:
            raise InputError(
                f"{runs[run].model} has several different results for many items. If they are "
                "repeats or separate runs, tell them apart in a `repeat` or `run` column."
            )
    return problems.without("repeated", rows, differ)


def _orders(rows: pd.DataFrame, items: pa.Table) -> pd.Series:
    logged = rows[rows["choices"].notna()]
    ours = items["choices"].take(logged["item"].to_numpy()).to_pylist()
    orders = list(map(option_order, logged["choices"], ours))
    return pd.Series(orders, index=logged.index, dtype="str").reindex(rows.index)


def _judged_keys(rows: pd.DataFrame, items: pa.Table, config: ScoringConfig) -> pd.Series:
    """The item's keys, unless the result names a target that they do not accept."""
    # The tag stage reads evidence too, and need not pay for compiling the scorers.
    from evalstrata.scoring.judge import judge

    marks = key_marks(items, rows["item"])
    aimed = rows[rows["target"].notna() & rows["verdict"].notna()]
    targets = aimed["target"].copy()
    for at in aimed.index[aimed["order"].notna() & targets.str.fullmatch("[A-Z]+")]:
        targets[at] = in_our_letters(targets[at], aimed["order"][at])
    judged = judge(items, aimed["item"], targets, config).set_axis(aimed.index)
    is_key = targets == column_at(items, "answer", aimed["item"])
    other = judged["extracted"][(judged["outcome"] == WRONG) & ~is_key]
    marks[other.index] = [_mark([key]) for key in other]
    return marks.where(rows["verdict"].notna())
