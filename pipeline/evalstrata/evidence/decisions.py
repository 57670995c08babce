"""Reviewers' decisions: the stored log, and what it does to the pool."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import field_validator, model_validator

from evalstrata.core.config.base import IsoDate, Section
from evalstrata.core.digests import json_digest
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.formats import refuse_newer_format
from evalstrata.core.ids import resolve_ids
from evalstrata.core.names import OPTION_LETTERS
from evalstrata.core.yaml import read_yaml

FORMAT = 1
HASH_LENGTH = 12
Action = Literal["keep", "move", "drop", "rekey"]
ACTIONS = KEEP, MOVE, DROP, REKEY = get_args(Action)
# What a decision is checked against.
ITEM_COLUMNS = ["id", "question_hash", "answer", "also_accepted", "choices"]


class Decision(Section):
    """One entry of data/decisions.yaml. Without its hashes it applies whatever the item says."""

    id: str
    action: Action
    was: str | None = None
    level: str | None = None
    answer: str | None = None
    also_accepted: list[str] | None = None
    reason: str
    reviewer: str | None = None
    date: IsoDate | None = None
    question_hash: str | None = None
    key_hash: str | None = None

    @field_validator("date", mode="before")
    @classmethod
    def _unquoted_date(cls, value: Any) -> Any:
        return value.isoformat() if isinstance(value, date) else value

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.reason.strip():
            raise ValueError("a decision needs a reason")
        if (self.action == MOVE) != bool(self.level):
            raise ValueError("move needs a new level, and no other action takes one")
        if (self.action == REKEY) != bool(self.answer and self.answer.strip()):
            raise ValueError("rekey needs a new answer, and no other action takes one")
        if self.also_accepted and self.action != REKEY:
            raise ValueError("only rekey takes further accepted answers")
        return self


class _DecisionLog(Section):
    format: int = FORMAT
    decisions: list[Decision] | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, value: Any) -> Any:
        refuse_newer_format(value, FORMAT, "decisions.yaml")
        return value


@dataclass
class Ruling:
    """Where an item's decisions leave it. Later ones build on earlier ones."""

    decisions: list[Decision] = field(default_factory=list)

    def latest(self, action: str) -> Decision | None:
        return next((each for each in reversed(self.decisions) if each.action == action), None)

    @property
    def action(self) -> str:
        """`drop` if that came last; else the action that says most about the key."""
        if self.decisions[-1].action == DROP:
            return DROP
        return next(action for action in (REKEY, KEEP, MOVE) if self.latest(action))


@dataclass
class Rulings:
    """Decisions that apply, by pool row, and the others, each with why it does not."""

    by_row: dict[int, Ruling] = field(default_factory=dict)
    outdated: list[tuple[Decision, str]] = field(default_factory=list)


def read_decisions(path: Path) -> list[Decision]:
    """The log, oldest first. An absent or empty file holds no decisions."""
    return (read_yaml(path, _DecisionLog).decisions or []) if path.exists() else []


def key_hash(answer: str | None, also_accepted: Sequence[str] | None) -> str:
    return json_digest([answer, sorted(also_accepted or [])])[:HASH_LENGTH]


def rule_on(decisions: Sequence[Decision], items: pa.Table, levels: Sequence[str]) -> Rulings:
    """Tie each decision to its item. `items` has ITEM_COLUMNS, with the sources' own keys."""
    rulings = Rulings()
    if not decisions:
        return rulings
    rows = resolve_ids(pa.array([each.id for each in decisions]), items["id"]).index
    found = iter(items.select(ITEM_COLUMNS).take(rows[rows >= 0]).to_pylist())
    for decision, row in zip(decisions, rows.tolist(), strict=True):
        item = next(found) if row >= 0 else None
        if why := _why_outdated(decision, item):
            rulings.outdated.append((decision, why))
        else:
            rulings.by_row.setdefault(row, Ruling()).decisions.append(decision)
    _check_in_force(rulings, items, levels)
    return rulings


def _why_outdated(decision: Decision, item: dict[str, Any] | None) -> str | None:
    if item is None:
        return "item_missing"
    if not item["question_hash"].startswith(decision.question_hash or ""):
        return "question_changed"
    # A level does not rest on the key, and a source may take a correction in.
    holds_for = {decision.key_hash, key_hash(decision.answer, decision.also_accepted)}
    pinned = decision.key_hash and decision.action != MOVE
    if pinned and key_hash(item["answer"], item["also_accepted"]) not in holds_for:
        return "key_changed"
    return None


def _check_in_force(rulings: Rulings, items: pa.Table, levels: Sequence[str]) -> None:
    """The file may have been typed, or the levels renamed since."""
    for row, ruling in rulings.by_row.items():
        if (move := ruling.latest(MOVE)) and move.level not in levels:
            raise InputError(
                f"{move.id} is moved to {move.level!r}, which is not a level. "
                + suggest(str(move.level), levels),
                file="data/decisions.yaml",
            )
        if (rekey := ruling.latest(REKEY)) and (choices := items["choices"][row].as_py()):
            letters = OPTION_LETTERS[: len(choices)]
            for key in (str(rekey.answer), *(rekey.also_accepted or [])):
                if not key or key != "".join(letter for letter in letters if letter in key):
                    raise InputError(
                        f"{rekey.id} has options, so its key cannot be {key!r}. "
                        f"Write letters from {letters}, in order.",
                        file="data/decisions.yaml",
                    )


def apply_rulings(items: pa.Table, rulings: Rulings) -> pa.Table:
    """The final `level`, `answer` and `also_accepted`, and each item's decision."""
    ruled = rulings.by_row
    moves = {row: move for row, ruling in ruled.items() if (move := ruling.latest(MOVE))}
    rekeys = {row: rekey for row, ruling in ruled.items() if (rekey := ruling.latest(REKEY))}
    last = {row: ruling.decisions[-1] for row, ruling in ruled.items()}
    blank = pa.chunked_array([pa.nulls(len(items), pa.string())])
    changes: dict[str, dict[int, Any]] = {
        "level": {row: move.level for row, move in moves.items()},
        "answer": {row: rekey.answer for row, rekey in rekeys.items()},
        "also_accepted": {row: rekey.also_accepted or [] for row, rekey in rekeys.items()},
        "decision": {row: ruling.action for row, ruling in ruled.items()},
        "decision_reason": {row: decision.reason for row, decision in last.items()},
        "decided_on": {row: decision.date for row, decision in last.items()},
    }
    return pa.table(
        {
            name: _replaced(items[name] if name in items.column_names else blank, values)
            for name, values in changes.items()
        }
    )


def _replaced(column: pa.ChunkedArray, values: dict[int, Any]) -> pa.ChunkedArray:
    if not values:
        return column
    order = np.arange(len(column))
    order[list(values)] = len(column) + np.arange(len(values))
    extended = [*column.chunks, pa.array(list(values.values()), column.type)]
    return pc.take(pa.chunked_array(extended), order)


def summarise(rulings: Rulings) -> dict[str, list[dict[str, Any]]]:
    """The manifest's account: ids, actions and reasons, and never a key."""
    public = {"id", "action", "level", "reason", "reviewer", "date"}
    applied = (each for _, ruling in sorted(rulings.by_row.items()) for each in ruling.decisions)
    return {
        "applied": [each.model_dump(include=public, exclude_none=True) for each in applied],
        "outdated": [
            {**each.model_dump(include=public, exclude_none=True), "why": why}
            for each, why in rulings.outdated
        ],
    }
