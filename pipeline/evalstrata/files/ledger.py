"""Adding entries to a YAML list that people also edit."""

from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import webencodings
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from evalstrata.files.atomic import write_text


def append_entries(
    path: Path, key: str, entries: Sequence[Mapping[str, Any]], *, format_number: int
) -> None:
    """Add to the list under `key`, keeping comments. The caller validates the file and locks it."""
    text = webencodings.decode(path.read_bytes(), "utf-8")[0] if path.exists() else ""
    text = text.replace("\r\n", "\n")
    yaml, written = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 2**30, True
    # In a file of comments alone, there is no node for them to stay with.
    document = yaml.load(text) or yaml.load(f"{text}\nformat: {format_number}\n".lstrip())
    if document.get(key) is None:
        document[key] = CommentedSeq()
    document[key].fa.set_block_style()
    document[key].extend(_quoted(entry) for entry in entries)
    yaml.dump(document, written)
    write_text(path, written.getvalue())


def _quoted(value: Any) -> Any:
    """Only double quotes carry line breaks and control characters through YAML unchanged."""
    if isinstance(value, Mapping):
        return {name: _quoted(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_quoted(each) for each in value]
    awkward = isinstance(value, str) and not value.isprintable()
    return DoubleQuotedScalarString(value) if awkward else value
