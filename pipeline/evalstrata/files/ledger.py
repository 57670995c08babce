"""Adding entries to a YAML list that people also edit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

import webencodings
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from evalstrata.core.errors import InputError
from evalstrata.core.yaml import dump_yaml
from evalstrata.files.atomic import write_text


def append_entries(
    path: Path, key: str, entries: Sequence[Mapping[str, Any]], *, format_number: int
) -> None:
    """Add to the list under `key`. The caller validates the file and holds its lock.

    The entries go in as text, so comments and layout stay and a diff shows only new lines.
    """
    text = webencodings.decode(path.read_bytes(), "utf-8")[0] if path.exists() else ""
    text = text.replace("\r\n", "\n").removesuffix("\n") + "\n" * bool(text)
    yaml = YAML(typ="safe", pure=True)
    root = yaml.compose(text)
    nodes = {name.value: (name, value) for name, value in root.value} if root else {}
    lines = dedent(dump_yaml([_quoted(entry) for entry in entries]))
    if key in nodes:
        text = _inserted(text, lines, *nodes[key])
    else:
        text += f"format: {format_number}\n" * (not nodes) + f"{key}:\n{indent(lines, '  ')}"
    with suppress(YAMLError):
        if yaml.load(text)[key][-len(entries) :] == list(entries):
            return write_text(path, text)
    raise InputError(
        f"cannot add to `{key}` as it is laid out. Start each entry with a dash, on its own line.",
        file=path.name,
    )


def _inserted(text: str, lines: str, key: Any, node: Any) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node.value, list) and node.value:
        # A list of dashes ends where the next key starts, or with the file.
        return text[:end] + indent(lines, " " * node.start_mark.column) + text[end:]
    if node.value == "":
        start = end = text.index(":", key.end_mark.index) + 1
    # The list is `[]`, `null` or nothing, and a comment may follow it.
    line_end = text.index("\n", end) + 1
    return text[:start].rstrip(" ") + text[end:line_end] + indent(lines, "  ") + text[line_end:]


def _quoted(value: Any) -> Any:
    """Only double quotes carry line breaks and control characters through YAML unchanged."""
    if isinstance(value, Mapping):
        return {name: _quoted(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_quoted(each) for each in value]
    awkward = isinstance(value, str) and not value.isprintable()
    return DoubleQuotedScalarString(value) if awkward else value
