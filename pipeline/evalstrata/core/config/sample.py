"""The `sample` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from evalstrata.core.config.base import Section


def _as_stored(name: object) -> str:
    """Items hold every value as text, and truth values in lower case."""
    return str(name).lower() if isinstance(name, bool) else str(name)


def _check_shares(value: Any) -> Any:
    if value in ("equal", "proportional"):
        return value
    if isinstance(value, dict):
        shares = list(value.values())
        if all(type(share) in (int, float) and share >= 0 for share in shares) and any(shares):
            return {_as_stored(name): share for name, share in value.items()}
    raise ValueError(
        f"expected equal, proportional, or shares from 0 up such as {{en: 2, zh: 1}}; got {value!r}"
    )


def _check_size(value: Any) -> Any:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError(f"expected a whole number of items from 1 up, or all; got {value!r}")
    return value


Shares = Annotated[
    Literal["equal", "proportional"] | dict[str, int | float], BeforeValidator(_check_shares)
]


class SampleConfig(Section):
    """Which eligible items make the release."""

    seed: int = Field(default=17, strict=True)
    """Items are ranked by SHA-256 of this and their id."""
    size: Annotated[int | Literal["all"], BeforeValidator(_check_size)] = "all"
    """How many items to draw. With `all`, shares only say what is left out."""
    levels: Shares = "proportional"
    """Each level's relative share. Stated shares leave out a level they omit, `unrated` too."""
    balance: Annotated[dict[str, Shares], BeforeValidator(lambda fields: fields or {})] = {}
    """Shares to meet inside each level, by field: `task_type`, `language`, `length_band`,
    `source`, `domain`, a signal or an unmapped field."""
    cap: PositiveInt | None = None
    """The most items of one task type in one level."""
    one_per_family: bool = True
    """Take at most one of a family of look-alikes, or of questions on one passage."""
    allow_leaked: bool = False
    """Let items that were found in the corpus be drawn."""
    redraw: bool = False
    """Draw afresh, giving the parent version's items no priority."""
