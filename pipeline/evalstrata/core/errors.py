"""Errors that a user can put right. The CLI prints them plainly; bugs keep their tracebacks."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from os import PathLike
from types import ModuleType


class InputError(Exception):
    """A mistake in a user's files, params or command: say where it is and how to fix it."""

    def __init__(
        self,
        problem: str,
        *,
        file: str | PathLike[str] | None = None,
        row: int | None = None,
        field: str | None = None,
    ) -> None:
        place = [
            *([str(file)] if file is not None else []),
            *([f"row {row}"] if row is not None else []),
            *([f"field {field!r}"] if field is not None else []),
        ]
        super().__init__(f"{', '.join(place)}: {problem}" if place else problem)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Name a few things in a message, and count the rest."""
    every = [str(name) for name in names]
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a misspelt one, or else the known names."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {listed(names, most=20)}." if names else "There are none."


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. Reinstall evalstrata with its "
            f"'{extra}' extra: in a clone, pip install '.[{extra}]'."
        ) from error
