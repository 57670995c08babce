"""Messages and progress for the person at the terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that an item cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    """Print to standard error, which keeps `--json` output clean."""
    print(printable(text), file=sys.stderr)


@contextmanager
def progress(task: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and nothing elsewhere. Yields a function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task(escape(printable(task)), total=total)
        yield lambda done: bars.advance(bar, done)
