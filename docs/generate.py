"""Write the files that are made from the code: python docs/generate.py"""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstrata.core.config.params import Params
from evalstrata.core.dag import pipeline
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.core.yaml import dump_yaml
from evalstrata.files.atomic import json_text, write_text

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Generated from the code by `make docs`."
TYPE_NAMES = {"string": "text", "boolean": "true or false", "integer": "whole number"}

Schema = dict[str, Any]


def kind(schema: Schema, definitions: Schema) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if "properties" in definitions[name]:
            return f"[{name}](#{name.lower()})"
        return kind(definitions[name], definitions)
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(kind(part, definitions) for part in schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if schema.get("type") == "array":
        return f"list of {kind(schema.get('items', {}), definitions)}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"names to {kind(values, definitions)}"
    types = schema.get("type", "anything")
    names = [types] if isinstance(types, str) else types
    return " or ".join(TYPE_NAMES.get(name, name) for name in names)


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def section(title: str, schema: Schema, definitions: Schema) -> str:
    lines = [f"## {title}", "", schema.get("description", ""), ""]
    lines += [row("Name", "Takes", "Default", "Meaning"), "|---|---|---|---|"]
    for name, field in schema["properties"].items():
        default = "required" if name in schema.get("required", ()) else ""
        if "default" in field and "$ref" not in field:
            default = f"`{json.dumps(field['default'], ensure_ascii=False)}`"
        lines.append(
            row(f"`{name}`", kind(field, definitions), default, field.get("description", ""))
        )
    return "\n".join(lines)


def sections_in_order(schema: Schema, definitions: Schema) -> list[str]:
    """Each section, followed by those that it holds."""
    text = json.dumps(schema["properties"])
    held = sorted((at, name) for name in definitions if (at := text.find(f'/{name}"')) >= 0)
    nested = [name for _, name in held if "properties" in definitions[name]]
    return [
        n for name in nested for n in (name, *sections_in_order(definitions[name], definitions))
    ]


def params_reference() -> str:
    schema = Params.model_json_schema()
    definitions = schema["$defs"]
    parts = [f"# Params reference\n\n{NOTICE} Editors get the same from `params.schema.json`."]
    parts.append(section("params.yaml", schema, definitions))
    for name in dict.fromkeys(sections_in_order(schema, definitions)):
        parts.append(section(name, definitions[name], definitions))
    return "\n\n".join(parts) + "\n"


def item_reference() -> str:
    lines = [f"# Item reference\n\n{NOTICE} These are the columns that ingest gives every item.\n"]
    lines += [row("Column", "Type", "May be null", "Meaning"), "|---|---|---|---|"]
    for field in ITEM_SCHEMA:
        name = "map" if pa.types.is_map(field.type) else str(field.type).partition("<")[0]
        meaning = field.metadata[b"doc"].decode()
        lines.append(row(f"`{field.name}`", name, "yes" if field.nullable else "", meaning))
    return "\n".join(lines) + "\n"


def generated() -> dict[str, str]:
    return {
        "dvc.yaml": f"# {NOTICE}\n" + dump_yaml(pipeline("pipeline/evalstrata")),
        "params.schema.json": json_text(Params.model_json_schema()),
        "docs/params.md": params_reference(),
        "docs/items.md": item_reference(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        write_text(ROOT / path, text)
