"""SHA-256 digests of content, independent of machine, library version and file encoding."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


def canonical_json(value: Any) -> str:
    return json.dumps(
        value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), allow_nan=False
    )


def bytes_digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def json_digest(value: Any) -> str:
    return bytes_digest(canonical_json(value).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_ranks(seed: int | str, ids: Iterable[str]) -> NDArray[np.uint64]:
    """Each id's place in a seeded draw: the first 8 bytes of SHA-256 of ``seed:id``."""
    import numpy as np

    sha256, prefix = hashlib.sha256, f"{seed}:"
    digests = b"".join([sha256((prefix + name).encode()).digest() for name in ids])
    return np.frombuffer(digests, ">u8")[::4].astype(np.uint64)


def table_digest(table: pa.Table) -> str:
    """Digest a table's values. Parquet's bytes will not do: they name their writer's version."""
    from evalstrata.core.threads import in_threads

    digests = in_threads(_column_digest, table.columns)
    return json_digest(dict(zip(table.column_names, digests, strict=True)))


def _column_digest(column: pa.ChunkedArray) -> str:
    # One running hash per kind of buffer, so that chunk boundaries leave no trace.
    streams: dict[int, hashlib._Hash] = {}
    for chunk in column.chunks:
        if len(chunk):
            for kind, buffer in enumerate(_value_buffers(chunk)):
                streams.setdefault(kind, hashlib.sha256()).update(buffer)
    return json_digest([stream.hexdigest() for stream in streams.values()])


def _value_buffers(array: pa.Array) -> Iterator[Any]:
    import numpy as np
    import pyarrow as pa

    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    yield array.is_valid().to_numpy(zero_copy_only=False)
    kind = array.type
    array = array.drop_null() if array.null_count else array
    if pa.types.is_null(kind):
        return
    if pa.types.is_struct(kind):
        for child in array.flatten():
            yield from _value_buffers(child)
    elif pa.types.is_nested(kind):
        offsets = array.offsets.to_numpy() if len(array) else np.zeros(1, np.int64)
        yield np.diff(offsets).astype("<i8")
        yield from _value_buffers(array.values[offsets[0] : offsets[-1]])
    elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
        array = array.cast(pa.large_string())
        _, starts, data = array.buffers()
        offsets = np.frombuffer(starts, np.int64)[array.offset : array.offset + len(array) + 1]
        yield np.diff(offsets).astype("<i8")
        yield data[offsets[0] : offsets[-1]] if len(array) and data else b""
    else:
        yield np.ascontiguousarray(array.to_numpy(zero_copy_only=False))
