"""Boundary records: why an item has its level, how models fared, and what to do about it."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.core.names import OPTION_LETTERS, UNPARSED, WRONG
from evalstrata.difficulty.calibration.study import EASY_FAILED, HARD_FLAT

# Pool items by level, task type and language.
Mix = Mapping[tuple[str, str, str], int]

_ANSWERS_SHOWN, _ANSWER_LENGTH = 3, 40
# A correlation over fewer models is too noisy a ground for dropping an item.
_VOTERS_TO_DROP = 10


def boundary_records(
    items: pd.DataFrame,
    votes: pd.DataFrame,
    signals: Sequence[str],
    levels: Sequence[str],
    mix: Mix,
) -> pa.Table:
    """A record for each of a study's items, which also need language, answer and choices."""
    suggestion, target = _suggest(items, levels)
    places = zip(
        items["level"], target.fillna(""), items["task_type"], items["language"], strict=True
    )
    effect = cache(lambda *place: _mix_effect(mix, *place))
    texts = {
        "id": items["id"],
        "level": items["level"],
        "pressure": _pressure(items, signals),
        "errors": _errors(items, votes),
        "shortcuts": _shortcuts(items, levels),
        "suggestion": suggestion,
        "suggested_level": target,
        "mix_effect": [effect(*place) for place in places],
    }
    return pa.table({name: pa.array(column, pa.string()) for name, column in texts.items()})


def _suggest(items: pd.DataFrame, levels: Sequence[str]) -> tuple[np.ndarray, pd.Series]:
    flagged = (items[EASY_FAILED] | items[HARD_FLAT]) & items["decision"].isna()
    backwards = flagged & (items["discrimination"] < 0) & (items["n_voters"] >= _VOTERS_TO_DROP)
    # An item that no model passes is never moved up unread: its key or scorer may be at fault.
    unsolved = flagged & items[EASY_FAILED] & (items["pass_rate"] == 0)
    misplaced = flagged & items["nearest_level"].notna()
    misplaced &= items["nearest_level"] != items["level"]
    suggestion = np.select(
        [
            (items["status"] == "duplicate") | (items["decision"] == "drop"),
            items["suspect"] | unsolved,
            misplaced & ~(backwards & items[EASY_FAILED]),
            backwards,
        ],
        ["drop", "check_key", "move", "drop"],
        "keep",
    )
    return suggestion, items["nearest_level"].where(suggestion == "move")


def _pressure(items: pd.DataFrame, signals: Sequence[str]) -> pd.Series:
    """The signals that gave the score, and any move since."""
    parts = []
    for signal in signals:
        points = items[f"signal:{signal}_points"]
        value = items[f"signal:{signal}"].astype("str").str.removesuffix(".0")
        text = f"{signal} " + value + " (" + points.map("{:+g}".format).astype("str") + ")"
        parts.append(text.where(points.fillna(0) != 0))
    score = "score " + items["score"].map("{:g}".format).astype("str")
    moved = "moved from " + items["rule_level"] + " by a decision"
    return _joined(
        *parts,
        score.where(items["score"].notna(), "no known signal"),
        moved.where(items["level"] != items["rule_level"]),
    )


def _errors(items: pd.DataFrame, votes: pd.DataFrame) -> pd.Series:
    """The commonest wrong answers, with how many replies gave each."""
    failed = votes.loc[votes["outcome"].isin([WRONG, UNPARSED]), ["item", "outcome", "extracted"]]
    said = failed["extracted"].str[:_ANSWER_LENGTH].fillna("(" + failed["outcome"] + ")")
    counts = said.groupby([failed["item"], said.rename("said")]).size().reset_index(name="n")
    counts = counts.sort_values("n", ascending=False, kind="stable")
    text = (counts["said"] + " ×" + counts["n"].astype("str")).set_axis(counts["item"])
    place = counts.groupby("item").cumcount().to_numpy()
    return _joined(*(text[place == n].reindex(items.index) for n in range(_ANSWERS_SHOWN)))


def _shortcuts(items: pd.DataFrame, levels: Sequence[str]) -> pd.Series:
    """Signs that an item can be passed without the work that its level claims."""
    for_all = (items["weak_pass_rate"] >= 0.9) & items["level"].isin(levels[1:])
    enough = items["n_voters"] >= 3
    longest = list(map(_key_stands_out, items["answer"].tolist(), items["choices"].tolist()))
    signs = {
        "the weakest models pass it": for_all & enough,
        "weaker models do better than stronger ones": (items["discrimination"] < -0.2) & enough,
        "the key is by far the longest option": np.array(longest, bool),
    }
    return _joined(
        *(pd.Series(sign, items.index, "str").where(seen) for sign, seen in signs.items())
    )


def _key_stands_out(answer: str | None, choices: Sequence[str] | None) -> bool:
    if choices is None or len(choices) < 2:
        return False
    *_, (runner_up, _), (length, letter) = sorted(
        zip(map(len, choices), OPTION_LETTERS, strict=False)
    )
    return letter == answer and length >= max(1.5 * runner_up, runner_up + 10)


def _mix_effect(mix: Mix, level: str, target: str, task: str, language: str) -> str:
    def change(name: str, step: int) -> str:
        cell = mix.get((name, task, language), 0)
        total = sum(n for (other, _, _), n in mix.items() if other == name)
        after = max(cell + step, 0)
        shares = f"{cell / max(total, 1):.1%} to {after / max(total + step, 1):.1%} of the level"
        return f"{name} {task}/{language} from {cell:,} to {after:,} ({shares})"

    if not target:
        return f"Dropping it takes {change(level, -1)}."
    return f"Moving it takes {change(level, -1)}, and {change(target, 1)}."


def _joined(first: pd.Series, *others: pd.Series) -> pd.Series:
    for part in others:
        first = (first + "; " + part).fillna(first).fillna(part)
    return first
