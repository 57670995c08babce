"""Keeping users' text as text in Markdown."""

import re
from collections.abc import Iterable, Sequence

from evalstrata.core.console import printable

# An underscore inside a word starts no emphasis, and ids are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|#~&$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def markdown_text(value: object) -> str:
    """One line that renders as the given text, also inside a table."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(str(value)).split()))


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])
