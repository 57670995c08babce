"""Sentence embeddings, from the `embeddings` extra."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalstrata.core.console import progress
from evalstrata.core.errors import InputError, import_extra

_BATCH = 1024


def embed(texts: Sequence[str], model: str, revision: str | None) -> NDArray[np.float32]:
    """One vector of unit length per text, so that a dot product is a cosine.

    `model` is a name on the Hugging Face Hub or a folder. It reads only as many tokens of a text
    as it was made for. Code that comes with a model is never run.
    """
    library = import_extra("sentence_transformers", extra="embeddings")
    try:
        encoder = library.SentenceTransformer(model, revision=revision, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The embedding model {model} (revision {revision}) could not be loaded. Check its "
            f"name and revision, and that the Hub can be reached. {str(error).splitlines()[0]}"
        ) from error
    batches = []
    with progress("Embedding", len(texts)) as advance:
        for start in range(0, len(texts), _BATCH):
            batch = list(texts[start : start + _BATCH])
            batches.append(encoder.encode(batch, normalize_embeddings=True))
            advance(len(batch))
    return np.concatenate(batches) if batches else np.empty((0, 0), np.float32)
