"""Build, audit and use frozen, difficulty-stratified LLM evaluation sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalstrata.core.errors import InputError
from evalstrata.core.version import __version__

if TYPE_CHECKING:
    from evalstrata.api.agreement import (
        agreement,
        agreement_by_pair,
        coverage,
        disagreement,
        long_tail,
    )
    from evalstrata.api.contamination import contamination
    from evalstrata.api.dedup import dedup
    from evalstrata.api.releases import diff, load, verify
    from evalstrata.api.results import compact, compare, compare_versions, estimate, rescore, score
    from evalstrata.api.sample import sample, tag
    from evalstrata.scoring.scorers import score_reply

__all__ = [
    "InputError",
    "__version__",
    "agreement",
    "agreement_by_pair",
    "compact",
    "compare",
    "compare_versions",
    "contamination",
    "coverage",
    "dedup",
    "diff",
    "disagreement",
    "estimate",
    "load",
    "long_tail",
    "rescore",
    "sample",
    "score",
    "score_reply",
    "tag",
    "verify",
]

# Imported on first use: every stage is a new process, and most need none of these.
_MODULES = {
    "api.agreement": ("agreement", "agreement_by_pair", "coverage", "disagreement", "long_tail"),
    "api.contamination": ("contamination",),
    "api.dedup": ("dedup",),
    "api.releases": ("diff", "load", "verify"),
    "api.results": ("compact", "compare", "compare_versions", "estimate", "rescore", "score"),
    "api.sample": ("sample", "tag"),
    "scoring.scorers": ("score_reply",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"evalstrata.{module}"), name)
    raise AttributeError(f"module 'evalstrata' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
