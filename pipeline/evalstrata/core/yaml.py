"""YAML 1.2, as DVC reads it, checked against a typed model."""

from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, TypeVar, get_args

import webencodings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from evalstrata.core.errors import InputError, suggest

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 50
MAX_ALIASED_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)


def read_yaml(path: Path, model: type[Model]) -> Model:
    """Read a file as `model`. Each mistake is reported with its line and field."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"over the {MAX_BYTES >> 20} MB limit for YAML.", file=path.name)
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
        _check_limits(text, path.name)
        data = YAML(typ="safe", pure=True).load(text)
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 ({error}). Save it as UTF-8.", file=path.name) from error
    except (YAMLError, ValueError, TypeError) as error:
        problem = str(error).replace('in "<unicode string>", ', "at ")
        raise InputError(f"not valid YAML: {problem}", file=path.name) from error
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        document = YAML().load(text)
        lines = [_describe(path.name, document, model, detail) for detail in error.errors()]
        raise InputError("\n".join(dict.fromkeys(lines))) from error


def dump_yaml(data: Any) -> str:
    """Block-style YAML in the order given."""
    yaml, text = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 4096
    yaml.dump(data, text)
    return text.getvalue()


def _check_limits(text: str, file: str) -> None:
    sizes: dict[str, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    values = aliased = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionStartEvent):
            open_collections.append((event.anchor, values))
        elif isinstance(event, CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor or ""] = values - before
        elif isinstance(event, AliasEvent):
            aliased += sizes.get(event.anchor, 1)
            values += sizes.get(event.anchor, 1)
        values += 1
        if len(open_collections) > MAX_DEPTH or aliased > MAX_ALIASED_VALUES:
            raise InputError(
                f"past the limit of {MAX_DEPTH} levels of nesting or {MAX_ALIASED_VALUES:,} "
                "values through aliases. Write the values out plainly.",
                file=f"{file}, line {event.start_mark.line + 1}",
            )


def _describe(file: str, document: Any, model: type[BaseModel], detail: ErrorDetails) -> str:
    keys, line = _locate(document, detail["loc"])
    problem = detail["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if detail["type"] == "extra_forbidden":
        name = str(detail["loc"][-1])
        problem = f"not a known name. {suggest(name, _field_names(model, detail['loc'][:-1]))}"
    elif detail["type"] == "missing":
        keys, problem = [*keys, str(detail["loc"][-1])], "missing, and it has no default. Add it."
    elif detail["type"] == "string_type" and not isinstance(detail["input"], list | dict | None):
        problem = f"YAML reads this as {detail['input']}, not as text. Put it in quotes."
    elif detail["type"] != "value_error":
        problem += f" Found {str(detail['input'])[:80]!r}."
    place = f"{file}, line {line}" if line else file
    return str(InputError(problem, file=place, field=".".join(keys) or None))


def _locate(node: Any, location: Sequence[int | str]) -> tuple[list[str], int | None]:
    """Follow an error's path through the document, passing over names of union branches."""
    keys, line = [], None
    for key in location:
        in_list = isinstance(node, list) and isinstance(key, int) and key < len(node)
        if in_list or (isinstance(node, Mapping) and key in node):
            # A merged-in key has no position of its own.
            line = (node.lc.data or {}).get(key, [node.lc.line])[0] + 1
            keys.append(str(key))
            node = node[key]
    return keys, line


def _field_names(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    models = [model]
    for key in location:
        fields = [each.model_fields[key] for each in models if key in each.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
