"""The digest that says whether two items ask the same question."""

from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_DIGITS = 16
_BATCH = 65_536


def question_hashes(table: pa.Table) -> pa.Array:
    """Per item, 16 hex digits of SHA-256 over its prompt, context and options.

    The parts are joined by the byte FF and the options by FE, neither of which occurs in UTF-8.
    The key, and space around the prompt and context, are left out: correcting either keeps an
    item's id and its pilot results.
    """
    digits = []
    for batch in table.select(["prompt", "context", "choices"]).to_batches(_BATCH):
        prompts, contexts = (
            pc.utf8_trim_whitespace(batch[name].cast(pa.string())).cast(pa.binary())
            for name in ("prompt", "context")
        )
        options = pc.binary_join(batch["choices"].cast(pa.list_(pa.binary())), b"\xfe")
        parts = pc.binary_join_element_wise(
            prompts, contexts, options, b"\xff", null_handling="replace"
        )
        digests = b"".join([sha256(part).digest() for part in parts.to_numpy(zero_copy_only=False)])
        digits.append(np.frombuffer(digests, np.uint64)[::4].tobytes().hex().encode())
    offsets = np.arange(len(table) + 1, dtype=np.int32) * _DIGITS
    return pa.StringArray.from_buffers(
        len(table), pa.py_buffer(offsets), pa.py_buffer(b"".join(digits))
    )
