"""What a scorer takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalstrata.core.names import CORRECT, UNPARSED, WRONG


class Verdict(NamedTuple):
    """An outcome, and the answer in a form that compares across models (None if unread)."""

    outcome: str
    extracted: str | None = None


NO_ANSWER = Verdict(UNPARSED)

# A scorer's settings, and under `choices` the item's options (None if it has none).
Options = Mapping[str, Any]


def verdict(right: bool, extracted: str) -> Verdict:
    return Verdict(CORRECT if right else WRONG, extracted)


def _as_written(key: str, options: Options) -> str | None:
    return key.strip()


@dataclass(frozen=True)
class Scorer:
    """A rule for judging replies. Raise `version` whenever a verdict could change.

    `judge(reply, key, options)` must be a pure function. `read_key(key, options)` gives the key
    as `judge` would extract it, or None for a key that the rule cannot use.
    """

    version: str
    judge: Callable[[str, str, Options], Verdict]
    read_key: Callable[[str, Options], str | None] = _as_written
    defaults: Options = field(default_factory=dict)
