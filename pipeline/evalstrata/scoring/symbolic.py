"""Symbolic comparison, as the helper process runs it."""

import logging

from math_verify import LatexExtractionConfig, parse, verify

# It warns whenever its own time limits are off; ours is on the whole process.
logging.getLogger("math_verify").setLevel(logging.ERROR)


def are_equal(given: str, wanted: str) -> bool | None:
    """Whether two LaTeX formulas are equal; None if either cannot be read."""
    answer, key = (
        parse(
            f"\\boxed{{{formula}}}",
            [LatexExtractionConfig()],
            fallback_mode="no_fallback",
            parsing_timeout=None,
        )
        for formula in (given, wanted)
    )
    return verify(key, answer, timeout_seconds=None) if answer and key else None
