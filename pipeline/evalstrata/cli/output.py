"""What commands share when they print."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from evalstrata.core.console import printable, say

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    # JSON leaves some control characters bare; its own escapes keep them harmless and readable.
    print(text if printable(text) == text else json.dumps(value, indent=2))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, never cut, whatever the terminal's width."""
    from rich.cells import cell_len

    cells = [[" ".join(printable(str(cell)).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        say("  ".join(padded).rstrip())
