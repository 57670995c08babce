"""Build, audit and use frozen, difficulty-stratified LLM evaluation sets."""

from evalstrata.core.version import __version__

__all__ = ["__version__"]
