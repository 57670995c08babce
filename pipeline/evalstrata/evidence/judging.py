"""Which verdict counts: a harness's or judge's, or our scorer's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.names import CORRECT, ERROR, OPTION_LETTERS, UNPARSED, WRONG
from evalstrata.evidence.runs import CUT_OFF, Run
from evalstrata.evidence.tying import Problems, in_our_letters, key_marks
from evalstrata.scoring.choices import read_letters
from evalstrata.scoring.judge import judge
from evalstrata.scoring.replies import finished_part, without_reasoning


class Judged(NamedTuple):
    """Responses; each run's facts; and per kind of problem, a count and the first ids.

    `responses` has id, item (a row of the items), model, run, repeat, outcome, extracted, reply,
    imported (the imported verdict while it stands, as `correct` or `wrong`), ours (our scorer's
    outcome, where it had a reply and a key) and cut_off.
    """

    responses: pd.DataFrame
    runs: list[dict[str, Any]]
    problems: dict[str, dict[str, Any]]


def judge_tied(
    rows: pd.DataFrame,
    runs: Sequence[Run],
    items: pa.Table,
    config: ScoringConfig,
    problems: Problems,
) -> Judged:
    """An imported verdict stands while its key does; then our scorer takes over."""
    rows = rows.reset_index(drop=True)
    ours = judge(items, rows["item"], _replies_to_judge(rows, items), config)
    failed = rows["status"] == ERROR
    stands = rows["verdict"].notna() & _key_holds(rows, items) & ~failed
    passed = rows["verdict"].fillna(False).astype(bool)
    unread = (ours["outcome"] == UNPARSED) | (rows["status"] == UNPARSED)
    theirs = _named(passed.to_numpy() * 2 + (unread & ~passed), [WRONG, UNPARSED, CORRECT])
    judged = ours["outcome"] != ERROR
    counts = stands & ~(judged & (config.prefer == "ours"))
    responses = pd.DataFrame(
        {
            "id": rows["id"],
            "item": rows["item"],
            "model": _named(rows["run"], [run.model for run in runs]),
            "run": _named(rows["run"], [run.name or run.model for run in runs]),
            "repeat": rows["repeat"],
            "outcome": ours["outcome"].mask(counts, theirs),
            "extracted": ours["extracted"],
            "imported": _named(passed, [WRONG, CORRECT]).where(stands),
            "ours": ours["outcome"].where(judged),
            "cut_off": rows["status"] == CUT_OFF,
            "reply": rows["reply"],
        }
    )
    lost = ~stands & ~judged & ~failed
    problems.note("unusable_key", rows["id"][lost & rows["reply"].notna()])
    void = lost & rows["verdict"].notna() & rows["reply"].isna()
    responses = problems.without("key_changed", responses, void).reset_index(drop=True)
    sizes = np.bincount(rows["run"][~void].to_numpy(np.int64), minlength=len(runs))
    facts = [
        {"run": run.name or run.model, **run.described(), "results": int(size)}
        for run, size in zip(runs, sizes, strict=True)
    ]
    return Judged(responses, facts, dict(sorted(problems.found.items())))


def verdict_differences(responses: pd.DataFrame) -> pd.Series:
    """Which responses our scorer and the imported verdict disagree on."""
    both = responses["imported"].notna() & responses["ours"].notna()
    return both & ((responses["imported"] == CORRECT) != (responses["ours"] == CORRECT))


def _named(codes: Any, names: list[str]) -> pd.Series:
    return pd.Series(pd.array(names, dtype="str").take(np.asarray(codes, np.int64)))


def _replies_to_judge(rows: pd.DataFrame, items: pa.Table) -> pd.Series:
    replies = rows["reply"].mask(rows["status"] == ERROR)
    if (cut := (rows["status"] == CUT_OFF) & replies.notna()).any():
        replies[cut] = replies[cut].map(finished_part)
    if (shuffled := rows["order"].notna() & replies.notna()).any():
        choices = items["choices"].take(rows["item"][shuffled].to_numpy()).to_pylist()
        unshuffled = map(_unshuffled, replies[shuffled], rows["order"][shuffled], choices)
        replies[shuffled] = list(unshuffled)
    return replies


def _unshuffled(reply: str, order: str, choices: list[str]) -> str:
    shown = [choices[OPTION_LETTERS.index(letter)] for letter in order]
    return in_our_letters(read_letters(without_reasoning(reply), shown) or "", order)


def _key_holds(rows: pd.DataFrame, items: pa.Table) -> pd.Series:
    """Accepting more keys undoes no pass, and accepting fewer undoes no failure."""
    now = key_marks(items, rows["item"])
    holds = rows["key"] == now
    moved = rows["verdict"].notna() & ~holds
    if moved.any():
        marks = zip(rows["verdict"][moved], rows["key"][moved], now[moved], strict=True)
        holds[moved] = [
            {*then.split(".")} <= {*current.split(".")}
            if passed
            else {*then.split(".")} >= {*current.split(".")}
            for passed, then, current in marks
        ]
    return holds
