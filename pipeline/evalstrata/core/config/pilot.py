"""The `pilot` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue, field_validator

from evalstrata.core.config.base import Section

PLACEHOLDER = re.compile(r"\{(context|prompt|choices|instruction)\}")


def _template(value: str) -> str:
    missing = {"context", "prompt", "choices"} - set(PLACEHOLDER.findall(value))
    if missing:
        names = ", ".join(f"{{{name}}}" for name in sorted(missing))
        raise ValueError(f"the template would hide a part of the question. Add {names}")
    return value


class PilotConfig(Section):
    """How models are asked: the same for every model, and recorded with a release."""

    template: Annotated[str, AfterValidator(_template)] = (
        "{context}\n\n{prompt}\n\n{choices}\n\n{instruction}"
    )
    """The message for an item. A paragraph whose placeholders are all empty is left out."""
    instructions: dict[str, str] = Field(default_factory=dict)
    """Text for `{instruction}` by scorer, or by scorer and language (`number.zh`). Built in are
    English and Chinese requests to end with a line that states the answer."""
    system: str | None = None
    """A system message."""
    temperature: Annotated[float, Field(ge=0)] | None = 0.0
    """Null leaves it to the server, as some reasoning models require."""
    max_tokens: Annotated[int, Field(gt=0)] | None = 2048
    """The longest reply, reasoning included. Null leaves it to the server."""
    seed: int | None = 0
    """The sampling seed of the first repeat; each further repeat adds one. Null sends none."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """Further fields of each request, such as `top_p` or `reasoning_effort`."""

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_request_alone(cls, value: dict[str, JsonValue]) -> dict[str, JsonValue]:
        ours = {"model", "messages", "n", "stream", "temperature", "max_tokens", "seed"}
        if taken := sorted(ours & value.keys()):
            raise ValueError(f"{taken[0]!r} is set by other params or by the command. Remove it")
        return value
