"""Symbolic comparison, as the helper process runs it."""

import logging
import re
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify
from sympy.parsing import sympy_parser  # type: ignore[import-untyped]

# It warns whenever its own time limits are off; ours is on the whole process.
logging.getLogger("math_verify").setLevel(logging.ERROR)

_to_python = sympy_parser.stringify_expr


def _atom_to_python(text: str, *arguments: Any) -> str:
    if not re.fullmatch(r"[-+\d.eE/ ]+|[A-Za-z]\w*", text):
        raise ValueError("only a numeral or a lone name may reach SymPy as text")
    return _to_python(text, *arguments)


# SymPy reads any string that reaches it with `eval`. This way none can call anything.
sympy_parser.stringify_expr = _atom_to_python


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
