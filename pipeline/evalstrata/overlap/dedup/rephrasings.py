"""Finding rephrasings and translations by embedding.

A cosine alone also joins different questions on one topic, so a pair needs a second sign.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalstrata.core.config.dedup import EmbeddingsConfig
from evalstrata.overlap.dedup.groups import Rows, merged
from evalstrata.overlap.dedup.minhash import Shingles, jaccard
from evalstrata.overlap.dedup.profiles import profile
from evalstrata.text.embeddings import embed
from evalstrata.text.tokens import tokenize

_NEIGHBOURS = 8
_COSINES_AT_ONCE = 1 << 24
# Texts that share this many shingles embed alike whatever they ask.
_SHARED_WORDING = 0.6


def rephrasings(items: pa.Table, shingles: Shingles, config: EmbeddingsConfig) -> Rows:
    """Label the groups of items that ask one thing in different words.

    The numbers of one must be among those of the other, and numeric keys must be equal. The same
    key, or the same two or more numbers, then confirms a cosine at the threshold. Without either,
    the bar is a third of the way from there to 1 across languages, and two thirds within one.
    """
    rows = items.select(["prompt", "choices", "context", "answer", "language"]).to_pylist()
    # The question comes first, since a model reads only the start of a long text.
    texts = ["\n".join([r["prompt"], *(r["choices"] or []), r["context"] or ""]) for r in rows]
    numbers = [{token for token in tokenize(text) if _is_number(token)} for text in texts]
    profiles = profile(items)
    numeric = [_is_number("".join(tokenize(row["answer"] or "")).lstrip("-$")) for row in rows]

    def bar(one: int, other: int, shared_wording: float) -> float:
        ours, theirs = numbers[one], numbers[other]
        same_key = profiles.key[one] == profiles.key[other]
        same_numbers = ours == theirs and len(ours) >= 2
        if (
            not (ours <= theirs or theirs <= ours)
            or (numeric[one] and numeric[other] and not same_key)
            or (shared_wording >= _SHARED_WORDING and not (same_key and ours & theirs))
        ):
            return np.inf
        if same_numbers or (same_key and profiles.telling_key[one]):
            return config.threshold
        thirds = 2 if rows[one]["language"] == rows[other]["language"] else 1
        return config.threshold + thirds * (1 - config.threshold) / 3

    pairs = [np.empty((2, 0), np.int64)]
    vectors = embed([text.strip() for text in texts], config.model, config.revision)
    for left, right, cosines in _neighbours(vectors, config.threshold):
        joined = cosines >= list(map(bar, left, right, jaccard(shingles, left, right)))
        pairs.append(np.stack([left[joined], right[joined]]))
    return merged(np.arange(len(items)), *np.concatenate(pairs, axis=1))


def _is_number(token: str) -> bool:
    return token.isascii() and token.replace(".", "").isdigit()


def _neighbours(
    vectors: NDArray[np.float32], least: float
) -> Iterator[tuple[Rows, Rows, NDArray[np.float32]]]:
    """Each row with those of its nearest rows that reach the cosine `least`, by exact search."""
    step, most = max(1, _COSINES_AT_ONCE // len(vectors)), min(_NEIGHBOURS + 1, len(vectors))
    for first in range(0, len(vectors), step):
        cosines = vectors[first : first + step] @ vectors.T
        right = np.argpartition(cosines, -most)[:, -most:].ravel()
        left = np.arange(len(cosines)).repeat(most)
        found = cosines[left, right].round(4)
        near = (found >= least) & (left + first != right)
        yield left[near] + first, right[near], found[near]
