"""JSON written by whole columns, byte for byte as `core.digests.canonical_json` writes values."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstrata.core.digests import canonical_json

_SPACE = ord(" ")


def json_lines(
    batch: pa.RecordBatch, parts: Sequence[Sequence[str]]
) -> tuple[memoryview, NDArray[np.int64]]:
    """One JSON object a row, with the columns of `parts` in that order.

    Returns the bytes, and for each row the offsets of its start and of the end of each part.
    """
    pieces: list[str | pa.Array] = [""]
    lengths = np.zeros((len(batch), len(parts)), np.int64)

    def add(piece: str | pa.Array, part: int) -> None:
        text = isinstance(piece, str)
        lengths[:, part] += len(piece.encode()) if text else pc.binary_length(piece).to_numpy()
        # Joining costs by the piece, so neighbouring constants become one.
        if text and isinstance(pieces[-1], str):
            pieces[-1] += piece
        else:
            pieces.append(piece)

    for part, names in enumerate(parts):
        for name in names:
            add(("," if pieces[0] else "{") + f'"{name}":', part)
            for piece in _pieces(batch[name]):
                add(piece, part)
    add("}\n", len(parts) - 1)
    ends = lengths.cumsum().reshape(lengths.shape)
    lines = _joined(pa.repeat("", len(batch)), *pieces)
    return _bytes(lines).data, np.column_stack([ends[:, 0] - lengths[:, 0], ends])


def json_objects(maps: pa.MapArray) -> pa.Array:
    """Maps of text as JSON objects with sorted keys. A null map is an empty one."""
    offsets = maps.offsets.to_numpy()
    keys, values = maps.values[offsets[0] : offsets[-1]].flatten()
    offsets = offsets - offsets[0]
    distinct = keys.dictionary_encode()
    rank = pc.rank(distinct.dictionary).to_numpy()[distinct.indices.to_numpy()]
    order = np.lexsort([rank, np.repeat(np.arange(len(maps)), np.diff(offsets))])
    members = _joined(_strings(keys), ":", _strings(values)).take(order)
    return _joined("{", pc.binary_join(pa.ListArray.from_arrays(offsets, members), ","), "}")


def _pieces(column: pa.Array) -> Sequence[str | pa.Array]:
    if pa.types.is_floating(column.type):
        # Arrow holds -0.0 equal to 0.0, so they must be spelt alike.
        column = pc.add(column, 0.0)
    if column[1:].equals(column[:-1]):
        return [canonical_json(column[0].as_py())]
    if pa.types.is_string(column.type):
        return [_strings(column)] if column.null_count else ['"', _escaped(column), '"']
    if pa.types.is_list(column.type):
        sizes = pc.list_value_length(column).fill_null(0).to_numpy()
        offsets = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)
        lists = pa.ListArray.from_arrays(offsets, _strings(column.flatten()), mask=column.is_null())
        return [_joined("[", pc.binary_join(lists, ","), "]").fill_null("null")]
    # Python spells the numbers, so that no library's habits reach the digest.
    distinct = column.dictionary_encode(null_encoding="encode")
    spelt = pa.array([canonical_json(value) for value in distinct.dictionary.to_pylist()])
    return [spelt.take(distinct.indices)]


def _strings(texts: pa.Array) -> pa.Array:
    return _joined('"', _escaped(texts), '"').fill_null("null")


def _escaped(texts: pa.Array) -> pa.Array:
    data = _bytes(texts)
    # The backslash goes first, as the other escapes bring their own.
    present = [char for char in '\\"' if (data == ord(char)).any()]
    present += map(chr, np.flatnonzero(np.bincount(data[data < _SPACE])))
    for char in present:
        texts = pc.replace_substring(texts, char, canonical_json(char)[1:-1])
    return texts


def _joined(*pieces: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _bytes(texts: pa.Array) -> NDArray[np.uint8]:
    _, starts, data = texts.buffers()
    if not len(texts) or data is None:
        return np.empty(0, np.uint8)
    offsets = np.frombuffer(starts, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
