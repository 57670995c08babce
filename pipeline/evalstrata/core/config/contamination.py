"""The `contamination` section."""

import posixpath
import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from evalstrata.core.config.base import Section

TRACKED_CORPORA = "data/corpora"

# A password or token before the host, or a query string, which is where signed URLs keep theirs.
# A bare name is no secret outside HTTP: Azure writes `abfs://container@account`.
_USER = re.compile(r"(?i)(?<=://)[^/:]*:(?:[^/]*|[^@]*)@|(?:(?<=http://)|(?<=https://))[^/]*@")
_QUERY = re.compile(r"(?is)(https?://[^?]*|://[^?]*(?=.*=))\?.*")


def without_secrets(location: str) -> str:
    """A path or URL as it may be shown and stored."""
    return _QUERY.sub(r"\1", _USER.sub("", location))


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


_Names = Annotated[
    tuple[Annotated[str, StringConstraints(min_length=1)], ...],
    BeforeValidator(_as_list, json_schema_input_type=str | list[str] | None),
]


class MatchConfig(Section):
    """How training text is read and judged."""

    text_field: _Names = Field(default=("text",), min_length=1)
    """The field of a JSON or Parquet record that holds its text, or a list of fields to join.
    A record without it is read as a chat, from `messages`, `conversations` or `conversation`."""
    threshold: float = Field(default=0.8, gt=0.5, le=1)
    """The share of a long question's words that a copy must keep. Short ones must be whole."""


class ContaminationConfig(MatchConfig):
    """The training text to check against."""

    corpus: _Names = (TRACKED_CORPORA,)
    """A file, folder, glob or fsspec URL, or a list of them. With null, or while the default
    folder is empty, every item is `unchecked`."""
    pin: str | None = Field(default=None, min_length=1)
    """Stands for a corpus outside data/corpora, which DVC cannot watch: a snapshot's name, or the
    `sha256:…` digest from the manifest, which is then enforced. Change it to scan again."""

    @model_validator(mode="after")
    def _is_reproducible_and_holds_no_secret(self) -> Self:
        for location in self.corpus:
            if without_secrets(location) != location:
                raise ValueError(
                    "a corpus URL holds a user, password or query string, and params are "
                    "committed. Remove it, and give credentials through the environment"
                )
            tracked = f"{posixpath.normpath(location)}/".startswith(f"{TRACKED_CORPORA}/")
            if not tracked and self.pin is None:
                raise ValueError(
                    f"DVC cannot see changes to {location}, which is outside {TRACKED_CORPORA}. "
                    'Move it there, or name its state with a pin, such as pin: "2027-01 snapshot"'
                )
        return self
