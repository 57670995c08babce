"""Label Studio's and Argilla's nested exports, as one rating a row."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from evalstrata.core.digests import canonical_json
from evalstrata.core.errors import InputError
from evalstrata.files.raw import RawTable, find_column

# A task's number is Label Studio's own, and must not be taken for the id of one of our items.
TASK = "task #"
RATINGS = pa.schema(
    [(name, pa.string()) for name in ("item_id", "annotator", "question", "value", "score")]
    + [("row", pa.int64())]
)
_RESPONSES = ".responses"

Record = dict[str, Any]


class Answer(NamedTuple):
    annotator: object
    question: str
    value: object
    # Where a score for the strata may be found, beside the record's own data.
    facts: Record


# A record's fallback id, its data, and its answers. None stands for one that was not submitted.
Opened = tuple[object, Record, list[Answer | None]]


def read_export(
    raw: RawTable, id_field: str | None, score: str
) -> tuple[pa.Table, list[str]] | None:
    """The ratings and some notes, or None if this is no nested export."""
    if (form := _form(set(raw.table.column_names))) is None:
        return None
    ratings, skipped = [], 0
    for row, record in zip(raw.rows.tolist(), raw.table.to_pylist(), strict=True):
        try:
            own_id, data, answers = form(record)
            named = [id_field] if id_field else ["item_id", "id"]
            column = find_column(data, *named)
            item = data[column] if column or id_field else own_id  # type: ignore[index]
            skipped += answers.count(None)
            for who, question, value, facts in filter(None, answers):
                texts = item, who, question, value, facts.get(score, data.get(score))
                ratings.append([*map(label_text, texts), row])
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"not a record as Label Studio or Argilla exports it ({error!r}). Export it again.",
                row=row,
            ) from error
    columns = list(zip(*ratings, strict=True)) or [[]] * len(RATINGS)
    notes = [f"{skipped:,} skipped, draft or discarded answers are left out."] if skipped else []
    if form is _argilla:
        notes.append("This form does not say which answers are drafts. Prefer a flattened export.")
    return pa.table(dict(zip(RATINGS.names, columns, strict=True)), RATINGS), notes


def label_text(value: object) -> str | None:
    """A label as text. Several choices are one label, whatever their order; free text is none."""
    if isinstance(value, dict):
        kind = next((key for key in ("choices", "rating", "number") if key in value), None)
        if kind or "text" in value:
            return label_text(value.get(kind))
        return canonical_json(value)
    if isinstance(value, list):
        return " + ".join(sorted(filter(None, map(label_text, value)))) or None
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _form(columns: set[str]) -> Callable[[Record], Opened] | None:
    if {"annotations", "data"} <= columns:
        return _label_studio
    if {"responses", "fields"} <= columns:
        return _argilla
    return _argilla_flat if any(name.endswith(_RESPONSES) for name in columns) else None


def _nested(text: str | None, empty: Any) -> Any:
    return json.loads(text) if text else empty


def _label_studio(task: Record) -> Opened:
    answers: list[Answer | None] = []
    for annotation in _nested(task["annotations"], []):
        if annotation.get("was_cancelled"):
            answers.append(None)
            continue
        who = annotation["completed_by"]
        who = who["id"] if isinstance(who, dict) else who
        answers += [
            Answer(who, result["from_name"], result["value"], annotation)
            for result in annotation["result"]
            # Spans, boxes and relations label parts of an item, not the item.
            if result["type"] in ("choices", "rating", "number")
            and not {"start", "x"} & result["value"].keys()
        ]
    return f"{TASK}{task['id']}", _nested(task["data"], {}), answers


def _argilla(record: Record) -> Opened:
    answers: list[Answer | None] = [
        Answer(response["user_id"], question, response["value"], {})
        if response.get("status", "submitted") == "submitted"
        else None
        for question, responses in _nested(record["responses"], {}).items()
        for response in responses
    ]
    data = _nested(record["fields"], {}) | _nested(record.get("metadata"), {})
    return record["id"], data, answers


def _argilla_flat(record: Record) -> Opened:
    def answers() -> Iterator[Answer | None]:
        for name in filter(lambda name: name.endswith(_RESPONSES), record):
            values = _nested(record[name], [])
            users = _nested(record[f"{name}.users"], [])
            states = _nested(record.get(f"{name}.status"), ["submitted"] * len(values))
            for value, user, state in zip(values, users, states, strict=True):
                question = name.removesuffix(_RESPONSES)
                yield Answer(user, question, value, {}) if state == "submitted" else None

    return record["id"], record, list(answers())
