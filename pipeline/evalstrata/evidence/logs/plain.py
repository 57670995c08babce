"""Plain tables: a row per result, or a column per model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalstrata.core.errors import InputError, listed
from evalstrata.core.names import ERROR
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.evidence.runs import CUT_OFF, Reading, Run, as_score, make_rows
from evalstrata.files.raw import RawTable, column_key, find_column

# A column's names, the surest first. Beside a whole reply, `answer` may well be the key.
COLUMNS = {
    "id": ("item_id", "id", "question_id", "sample_id", "题号"),
    "model": ("model", "model_name", "模型"),
    "reply": ("reply", "response", "completion", "prediction", "model_answer", "answer", "output"),
    "verdict": ("correct", "is_correct", "verdict", "score"),
    "run": ("run", "run_id"),
    "repeat": ("repeat", "epoch"),
    "error": ("error",),
    "state": ("status",),
    "finish_reason": ("finish_reason",),
    "question_hash": ("question_hash",),
    "question": ("question", "prompt"),
    "target": ("target", "reference", "gold"),
}
_FEW_RUNS = 50
_FAILED_STATES = r"(?i)(?:api[ _]?)?error|time[ _]?out|timed out|rate[ _]?limit(?:ed)?|429|5\d\d"
# What scripts save in place of a reply. A bare `Error` or `ValueError` may be a real answer.
_FAILED_REQUEST = (
    r"\s*(?:ERROR: |[\[<$](?i:error)[\]>$]|\W?(?i:api[ _]?error\b|request timed out"
    r"|rate limit (?:exceeded|reached)|error code: \d{3}|(?:http )?error:? (?:429|50\d) \w"
    r"|(?:\w+\.)?(?:RateLimit|APIConnection|APITimeout|APIStatus|InternalServer)Error:))"
)
_NO_MODEL = {
    column_key(name)
    for name in (
        *ITEM_SCHEMA.names,
        "level",
        "input",
        "",
        *(n for c in COLUMNS.values() for n in c),
    )
}


def read_plain(raw: RawTable, path: Path, reading: Reading) -> list[Run]:
    for row, reason in raw.bad_rows[:1]:
        raise InputError(f"{reason} Mend or remove the row.", file=path, row=row)
    return table_runs(raw.table.to_pandas().set_axis(raw.rows), path, reading)


def table_runs(table: pd.DataFrame, path: Path, reading: Reading) -> list[Run]:
    """The runs in a table of text, whose index holds its row numbers."""
    names = {ours: find_column(list(table), *theirs) for ours, theirs in COLUMNS.items()}
    if reading.metrics:
        names["verdict"] = find_column(list(table), *reading.metrics) or names["verdict"]
    given = pd.DataFrame({ours: table[name] for ours, name in names.items() if name})
    is_long = "model" in given or "verdict" in given or bool(reading.model)
    if table.empty:
        raise InputError("there are no results in it.", file=path)
    if "id" not in given or (is_long and not {"reply", "verdict"} & set(given)):
        raise InputError(
            "results need the columns item_id, model, and answer or correct or both (or item_id "
            f"and a column per model). This file has: {listed(table, most=12)}.",
            file=path,
        )
    if not is_long:
        given = _lengthened(table, given, path, reading)
    elif "model" not in given:
        given["model"] = reading.model_name(None, path)
    elif reading.model and given["model"].nunique() > 1:
        raise InputError("this table names several models itself. Leave out --model.", file=path)
    elif reading.model:
        given["model"] = reading.model
    return _runs(given, path, reading, names["verdict"] or "correct")


def _lengthened(
    table: pd.DataFrame, given: pd.DataFrame, path: Path, reading: Reading
) -> pd.DataFrame:
    models = [name for name in table if column_key(name) not in _NO_MODEL]
    models = [name for name in models if table[name].notna().any()]
    if not models:
        reading.model_name(None, path)
    keys = given.get("target", given.get("reply"))
    graded = "verdicts" if reading.pass_mark is not None else None
    cells = reading.cells or graded or _kind_of_cells(table[models], keys, path)
    shared = given.drop(columns="reply", errors="ignore")
    column = "verdict" if cells == "verdicts" else "reply"
    parts = (shared.assign(model=name, **{column: table[name]}) for name in models)
    # An empty cell says that this model was not asked.
    return pd.concat(parts).dropna(subset=column)


def _kind_of_cells(cells: pd.DataFrame, keys: pd.Series | None, path: Path) -> str:
    """Verdicts if all cells can be, answers if in every column most cannot, and else a question."""
    given = cells.stack().dropna().str.strip().str.lower()
    given = given[given != "nan"]
    words = set(given.unique())
    odd = ~given.isin(set(filter(_is_share, words)))
    if (odd.groupby(level=1).mean() > 0.5).all():
        return "answers"
    for row, name in odd.index[odd][:1]:
        raise InputError(
            f"{cells[name][row][:40]!r} is no verdict, as other cells are. Remove totals and "
            "columns that are no model's, or say what the cells hold: --cells answers",
            file=path,
            row=row,
            field=name,
        )
    if words & {"yes", "no", "是", "否"} or (keys is not None and keys.map(_is_share).all()):
        raise InputError(
            "its cells could be the models' answers, or verdicts on them. "
            "Say which: --cells answers, or --cells verdicts",
            file=path,
        )
    return "verdicts"


def _is_share(value: str) -> bool:
    score = as_score(value)
    return score is not None and 0 <= score <= 1


def _runs(given: pd.DataFrame, path: Path, reading: Reading, verdict_name: str) -> list[Run]:
    numbers, given = given.index, given.reset_index(drop=True)
    given["model"] = given["model"].str.normalize("NFKC")
    for name, shown in (("id", "item_id"), ("model", "model")):
        given[name] = given[name].str.strip()
        if (empty := given[name].fillna("") == "").any():
            row = int(numbers[empty][0])
            raise InputError(
                "is empty. Fill it in, or remove the row.", file=path, row=row, field=shown
            )
    columns: dict[str, Any] = dict(given.items())
    if "verdict" in given:
        codes, values = pd.factorize(given["verdict"].fillna("").str.strip())
        firsts = numbers[np.unique(codes, return_index=True)[1]]
        verdicts = [
            reading.verdict(v, path, r, verdict_name) for v, r in zip(values, firsts, strict=True)
        ]
        columns["verdict"] = pd.array(verdicts, dtype="boolean").take(codes)
    if "repeat" in given:
        repeats = given["repeat"].fillna("0").str.strip()
        if (faulty := ~repeats.str.fullmatch(r"[0-9]{1,9}(\.0+)?")).any():
            raise InputError(
                "expected a whole number.", file=path, row=int(numbers[faulty][0]), field="repeat"
            )
        columns["repeat"] = repeats.astype(float)
    rows = make_rows(columns)
    rows["status"] = _statuses(given, rows)
    names = given.get("run", pd.Series("", given.index)).fillna("").str.strip()
    if names.is_unique and len(names) > _FEW_RUNS:
        # Tracing tools give each request a run id of its own.
        names[:] = ""
    groups = rows.groupby([given["model"], names])
    return [Run(model, name or None, _with_blanks(part)) for (model, name), part in groups]


def _statuses(given: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    status = rows["status"].copy()
    if "finish_reason" in given:
        status[given["finish_reason"].isin(["length", "max_tokens"])] = CUT_OFF
    if "error" in given:
        said = given["error"].fillna("").str.strip().str.lower()
        status[~said.isin(["", "0", "0.0", "false", "no", "none", "null", "nan"])] = ERROR
    if "state" in given:
        status[given["state"].str.strip().str.fullmatch(_FAILED_STATES)] = ERROR
    status[rows["reply"].str.match(_FAILED_REQUEST) & ~rows["verdict"].fillna(False)] = ERROR
    absent = (rows["reply"].fillna("").str.strip() == "") & rows["verdict"].isna()
    return status.mask(absent & status.isna(), ERROR)


def _with_blanks(rows: pd.DataFrame) -> pd.DataFrame:
    """Among answers, a failure with none is a blank reply; among bare verdicts it is not."""
    blank = rows["reply"].isna() & ~rows["verdict"].fillna(True) & rows["reply"].notna().any()
    return rows.assign(reply=rows["reply"].mask(blank, "")).reset_index(drop=True)
