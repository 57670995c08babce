"""Items as the flat arrays that kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstrata.overlap.contamination.questions import CORE, CORE_END
from evalstrata.overlap.contamination.seeds import Spans

# Tokens allowed between an item's parts in a copy.
BETWEEN_PARTS = 60


class Texts(NamedTuple):
    """The tokens of `n` prompts, `n` contexts, `n` answers and then all options, in that order."""

    tokens: NDArray[np.uint32]
    roles: NDArray[np.uint16]
    bounds: NDArray[np.int64]
    lexicon: NDArray[np.uint32]
    characters: NDArray[np.uint64]


class Items(NamedTuple):
    outlines: NDArray[np.int32]
    modes: NDArray[np.uint8]
    options: NDArray[np.int64]
    """Item `i` has the texts from `options[i]` to `options[i + 1]` as its options."""
    keys: NDArray[np.int64]
    """The text that says the answer: the right option, or else the answer itself."""


class Parts(NamedTuple):
    cores: Spans
    contexts: Spans
    options: Spans


def parts_of(texts: Texts, items: Items) -> Parts:
    size, bounds = len(items.modes), texts.bounds
    every = np.arange(size)
    return Parts(
        Spans(every, items.outlines[:, CORE], items.outlines[:, CORE_END]),
        Spans(every, bounds[size : 2 * size], bounds[size + 1 : 2 * size + 1]),
        Spans(
            np.repeat(every, np.diff(items.options)), bounds[3 * size : -1], bounds[3 * size + 1 :]
        ),
    )
