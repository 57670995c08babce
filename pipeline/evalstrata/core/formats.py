"""The number that every stored format carries."""

from os import PathLike

from evalstrata.core.errors import InputError


def refuse_newer_format(document: object, known: int, file: str | PathLike[str]) -> None:
    """Call this before any other check of a document, as a newer one may have any shape."""
    number = document.get("format") if isinstance(document, dict) else None
    if isinstance(number, int | float) and number > known:
        raise InputError(
            f"written in format {number} by a newer evalstrata; this one reads format {known}. "
            "Upgrade evalstrata.",
            file=file,
        )
