"""What the harnesses' readers share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from evalstrata.core.errors import InputError

_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)(?:\.\d+)?")


class Record(BaseModel):
    """The fields of a log that we use. The others, which may hold secrets, are never copied."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())


R = TypeVar("R", bound=Record)


def parsed(kind: type[R], value: Any, path: Path, row: int | None = None) -> R:
    """Check a log's record, given as Python values or as the bytes of JSON."""
    try:
        return (
            kind.model_validate_json(value)
            if isinstance(value, bytes)
            else kind.model_validate(value)
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"not as the harness writes it ({first['msg']}). Use the log unedited, or make a "
            "plain table of item_id, model, answer and correct.",
            file=path,
            row=row,
            field=".".join(map(str, first["loc"])) or None,
        ) from None


def identity(fields: Mapping[str, Any]) -> dict[str, str | None]:
    """The item's id and question hash, among the fields that a task carried along."""
    found = {
        "id": fields.get("item_id", fields.get("id")),
        "question_hash": fields.get("question_hash"),
    }
    return {
        name: str(value) if isinstance(value, str | int) else None for name, value in found.items()
    }


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def likeliest(
    options: Sequence[str], weights: Sequence[float], gold: int | None, verdict: bool | None
) -> str | None:
    """The option that log-likelihoods chose, unless the verdict shows that they were reweighed."""
    if not options or len(options) != len(weights):
        return None
    best = max(range(len(options)), key=weights.__getitem__)
    if verdict is not None and gold is not None and verdict != (best == gold):
        return option_at(options, gold) if verdict else None
    return options[best].strip()


def option_at(options: Sequence[str], index: int | None) -> str | None:
    return options[index].strip() if index is not None and 0 <= index < len(options) else None


def split_stamp(name: str, prefix: str) -> tuple[str, str, str | None]:
    """A file's task, its time stamp as written, and that in ISO form."""
    found = _STAMP.search(name)
    if not found:
        return name.partition(".")[0].removeprefix(prefix), "", None
    return (
        name[: found.start()].removeprefix(prefix).removesuffix("_"),
        found[0],
        ":".join(found.groups()),
    )
