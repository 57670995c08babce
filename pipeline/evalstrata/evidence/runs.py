"""A run: one model's results, and what is known of how they were made."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from evalstrata.core.errors import InputError, listed
from evalstrata.core.names import UNKNOWN

# A row's `status`, beside `error` and `unparsed` (the harness could not read the reply).
CUT_OFF = "cut_off"

ROW_TYPES = {
    "id": "str",
    "repeat": "int64",
    "reply": "str",
    "verdict": "boolean",
    "status": "str",
    # What a result says of the content that it answered, where it says anything.
    "question_hash": "str",
    "question": "str",
    "shown": "str",
    "choices": "object",
    "target": "str",
}
FACTS = ("source", "time", "backend", "prompt", "decoding", "scorer")

_PASSES = {"true", "yes", "y", "correct", "right", "pass", "passed", "对", "正确", "是", "✓"}
_FAILS = {"false", "no", "n", "incorrect", "wrong", "fail", "failed", "错", "错误", "否", "✗"}
_DECODING = {
    "do_sample",
    "frequency_penalty",
    "max_gen_toks",
    "max_new_tokens",
    "max_tokens",
    "min_p",
    "num_beams",
    "presence_penalty",
    "reasoning_effort",
    "reasoning_tokens",
    "repetition_penalty",
    "seed",
    "stop_seqs",
    "stop_tokens",
    "temperature",
    "top_k",
    "top_p",
    "until",
}


@dataclass(frozen=True)
class Run:
    """`name` tells a model's runs apart; a table that names none leaves it None."""

    model: str
    name: str | None
    rows: pd.DataFrame
    facts: Mapping[str, Any] = field(default_factory=dict)

    def described(self) -> dict[str, Any]:
        """The run's facts, with `unknown` for each that nobody recorded."""
        known = {name: value for name, value in self.facts.items() if value not in (None, "", {})}
        return {"model": self.model, **dict.fromkeys(FACTS, UNKNOWN), "simulated": False, **known}


@dataclass(frozen=True)
class Reading:
    """What a user may have to say about result files."""

    model: str | None = None
    metrics: Sequence[str] = ()
    filters: Sequence[str] = ()
    pass_mark: float | None = None
    cells: str | None = None
    encoding: str = "utf-8"

    def model_name(self, logged: object, path: Path) -> str:
        name = self.model or logged
        if not isinstance(name, str) or not name.strip():
            raise InputError("nothing here names the model. Give it: --model NAME", file=path)
        return name.strip()

    def verdict(self, value: Any, path: Path, row: int | None, name: str) -> bool | None:
        """A score as right or wrong; None if there is none."""
        # NaN is how pandas and Inspect write a score that was never given.
        if value is None or str(value).lower() in ("", "nan"):
            return None
        score = as_score(value)
        if score is not None and self.pass_mark is not None:
            return score >= self.pass_mark
        if score in (0, 1):
            return score == 1
        remedy = (
            "Leave it empty if the model never ran, or choose another metric."
            if score is None
            else "For graded scores, say which count as correct: --pass-mark 0.5"
        )
        problem = f"expected 0 or 1, got {str(value)[:40]!r}. {remedy}"
        raise InputError(problem, file=path, row=row, field=name)


def as_score(value: Any) -> float | None:
    text = str(value).strip().lower()
    if text in _PASSES or text in _FAILS:
        return float(text in _PASSES)
    try:
        score = float(text.replace(",", "."))
    except ValueError:
        return None
    return score if abs(score) < float("inf") else None


def choose(kind: str, offered: Iterable[str], wanted: Sequence[str], path: Path) -> str | None:
    """The only metric or filter of a log, or the one that the user named."""
    names = list(dict.fromkeys(offered))
    if len(names) < 2:
        return names[0] if names else None
    for name in wanted:
        if name in names:
            return name
    raise InputError(
        f"the log has several {kind}s, with scores of their own: {listed(names, most=20)}. "
        f"Choose one: --{kind} NAME",
        file=path,
    )


def make_rows(data: Sequence[Mapping[str, Any]] | Mapping[str, Any]) -> pd.DataFrame:
    """Rows in the standard columns, from records or from columns."""
    rows = pd.DataFrame(data, dtype=None if isinstance(data, Mapping) else object)
    absent = {name: 0 if name == "repeat" else None for name in ROW_TYPES if name not in rows}
    return rows.assign(**absent)[list(ROW_TYPES)].astype(ROW_TYPES)


def decoding_settings(*configs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Copy by allow-list: harnesses write API keys beside these."""
    pairs = (pair for config in configs for pair in (config or {}).items())
    merged = {name: value for name, value in pairs if value is not None}
    kept = {name: merged[name] for name in sorted(_DECODING) if name in merged}
    # JSON has no infinity.
    return json.loads(json.dumps(kept, default=str), parse_constant=str)
