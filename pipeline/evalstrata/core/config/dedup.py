"""The `dedup` section."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from evalstrata.core.config.base import Section

_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"


class EmbeddingsConfig(Section):
    """The model that finds rephrasings and translations."""

    model: str = _MODEL
    """A sentence-transformers model on the Hugging Face Hub."""
    revision: str = _REVISION
    """The model's full commit hash. Another model needs its own."""
    threshold: float = Field(0.7, gt=0, le=1)
    """The least cosine of two items that also agree in their numbers or key."""

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        borrowed = self.model != _MODEL and self.revision == _REVISION
        if borrowed or not re.fullmatch(r"[0-9a-f]{40}", self.revision):
            raise ValueError(
                f"give as revision the 40-digit commit hash of {self.model}. "
                "A branch or tag can move, and the families with it"
            )
        return self


class DedupConfig(Section):
    """Repeats, conflicts and families."""

    threshold: float = Field(0.8, ge=0.3, le=1)
    """Items are similar from this Jaccard similarity of their pairs of adjacent tokens."""
    priority: list[str] = Field(default_factory=list)
    """Sources whose copy of a repeated item survives, best first. Other sources come after."""
    max_family: int = Field(30, ge=2, le=1000)
    """Text that more different questions than this share is a template, and makes no family."""
    embeddings: EmbeddingsConfig | None = None
    """`true`, or a model, to put rephrasings and translations in one family. Needs the extra."""

    @field_validator("embeddings", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return {} if value is True else None if value is False else value
