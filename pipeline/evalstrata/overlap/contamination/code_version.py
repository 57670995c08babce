"""A digest of the code that decides a scan's results."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from evalstrata.core.digests import file_digest, json_digest


@cache
def scanner_digest() -> str:
    here = Path(__file__).parent
    files = [*here.glob("*.py"), *(here.parents[1] / "text").glob("*.py")]
    return json_digest(sorted(map(file_digest, files)))


@cache
def code_stamp() -> Any:
    """An argument for kernels that call into other files, whose edits numba's cache would miss.

    The digest is in its type, and numba compiles anew for a new type.
    """
    return np.zeros(0, [(scanner_digest(), np.uint8)])
