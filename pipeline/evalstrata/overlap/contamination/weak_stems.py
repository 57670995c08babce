"""What to make of a short stem, such as `Hobbes defines injustice as`, without its options."""

from numba import int64

from evalstrata.overlap.contamination.alignment import Range
from evalstrata.overlap.contamination.lexicon import (
    ASKS,
    COMMON,
    STOP,
    SYMBOL,
    ending_after,
    words_in,
)
from evalstrata.overlap.contamination.questions import FEWEST_WORDS
from evalstrata.overlap.contamination.verdicts import ABSENT, ASKED, DOUBTFUL
from evalstrata.text.kernels import Array, helper
from evalstrata.text.tokens import SIGN, Tokens

# Prose seldom repeats this many words by chance.
_BEYOND_CHANCE = 7.0
_TELLING_WORDS = 2.0
# Tokens allowed before the first option's label, and between it and the second's.
_BEFORE_LABEL = 4
_BETWEEN_LABELS = 60


@helper
def bare_stem_strength(roles: Array, stem: Range, text: Tokens, place: Range, record: Range) -> int:
    """A few words are the question if they are set apart as one; in a sentence, maybe chance."""
    words = words_in(roles, stem.start, stem.stop, int64(0))
    telling = words_in(roles, stem.start, stem.stop, int64(COMMON | SYMBOL))
    is_asked = words >= _BEYOND_CHANCE or _is_set_apart(text, place, record)
    if is_asked and words >= FEWEST_WORDS and telling >= _TELLING_WORDS:
        return ASKED
    return DOUBTFUL if is_asked or words >= FEWEST_WORDS else ABSENT


@helper
def _is_set_apart(text: Tokens, place: Range, record: Range) -> bool:
    ending = ending_after(text, place.stop - 1)
    opens = place.start == record.start or ending_after(text, place.start - 1) & STOP != 0
    closes = place.stop == record.stop or ending & STOP != 0 or text.kinds[place.stop] == SIGN
    return ending & ASKS != 0 or (opens and closes)


@helper
def lists_options(text: Tokens, rest: Range) -> bool:
    """Whether the text goes on with `A … B …` or `1. … 2. …`."""
    for first in range(rest.start, min(rest.start + _BEFORE_LABEL, rest.stop)):
        label = _label(text, first)
        if label == ord("a") or (label == ord("1") and first == rest.start):
            for second in range(first + 2, min(first + _BETWEEN_LABELS, rest.stop)):
                if _label(text, second) == label + 1:
                    return True
    return False


@helper
def _label(text: Tokens, at: int) -> int:
    """The code, in lower case, of a lone capital or of a character such as `a)` or `1.`; or 0."""
    start, stop = int64(text.starts[at]), int64(text.ends[at])
    if stop - start != 1 or stop == len(text.data):
        return 0
    code = int64(text.data[start])
    is_label = ord("A") <= code <= ord("Z") or text.data[stop] in (ord("."), ord(")"), ord(":"))
    return code | 0x20 if is_label else 0
