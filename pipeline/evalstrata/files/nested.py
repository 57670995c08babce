"""Opening whole columns of JSON text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalstrata.core.columns import mask
from evalstrata.files import json_scan
from evalstrata.files.raw import check_shape

# Up to here, interpreting the scanner is quicker than loading numba.
_INTERPRETED_BYTES = 2 * 2**20
_scanned_bytes = 0


@dataclass(frozen=True)
class Members:
    """The members of a column of arrays and objects, end to end."""

    keys: pa.Array
    values: pa.Array
    kinds: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    faults: NDArray[np.uint8]
    """Per text, why it could not be read."""
    containers: NDArray[np.uint8]
    """Per text: ARRAY, OBJECT, or NULL for anything else."""

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.faults)), np.diff(self.offsets))

    def lists(self) -> pa.Array:
        """Each array's elements; null for other texts."""
        return self.grouped(self.values, self.containers == json_scan.ARRAY)

    def grouped(self, parts: pa.Array, wanted: NDArray[np.bool_]) -> pa.Array:
        """The `keys` or `values` of each wanted text, as a list."""
        return pa.ListArray.from_arrays(
            self.offsets, parts.cast(pa.string()), mask=pa.array(~wanted)
        )

    def columns(self) -> tuple[dict[str, pa.Array], NDArray[np.bool_]]:
        """A column per key of the objects, and which objects have some key twice."""
        size = len(self.faults)
        named = np.flatnonzero(self.containers[self.parents] == json_scan.OBJECT)
        keys = self.keys if len(named) == len(self.keys) else self.keys.take(named)
        keys = keys.dictionary_encode()
        check_shape(size, len(keys.dictionary))
        places = np.full((len(keys.dictionary), size), -1, np.int32)
        places[keys.indices.to_numpy(), self.parents[named]] = named
        columns = {
            name: self.values.take(pa.array(place, mask=place < 0)).cast(pa.string())
            for name, place in zip(keys.dictionary.to_pylist(), places, strict=True)
        }
        repeats = (places >= 0).sum(axis=0) < np.diff(self.offsets)
        return columns, repeats & (self.containers == json_scan.OBJECT)


def members(texts: pa.Array) -> Members:
    """Split each text that is a JSON array or object. Any other text has no members."""
    if texts.null_count:
        # Sparse columns are common, and need not cost a turn of the scanner for each gap.
        there = mask(texts.is_valid())
        found = members(texts.drop_null())
        faults, containers = np.zeros((2, len(texts)), np.uint8)
        faults[there], containers[there] = found.faults, found.containers
        offsets = found.offsets[np.concatenate([[0], np.cumsum(there)])]
        return replace(found, offsets=offsets, faults=faults, containers=containers)
    texts = texts.cast(pa.large_string())
    _, starts, data = texts.buffers()
    bounds = np.frombuffer(starts, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return members_between(np.frombuffer(data or b"", np.uint8), bounds)


def members_between(data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> Members:
    """As `members`, for the stretches of UTF-8 between consecutive bounds."""
    count, size = len(bounds) - 1, int(bounds[-1] - bounds[0])
    most = np.count_nonzero(data[bounds[0] : bounds[-1]] == ord(",")) + count
    keys, values = np.empty(size, np.uint8), np.empty(2 * size + 2, np.uint8)
    key_ends, value_ends = np.zeros((2, most + 1), np.int64)
    kinds, offsets = np.zeros(most, np.uint8), np.zeros(count + 1, np.int64)
    faults, containers = np.zeros((2, count), np.uint8)
    closers = np.zeros(json_scan.MAX_DEPTH + 1, np.int64)
    # One signature, so that the scanner is compiled once.
    data, bounds = data.view(), bounds.copy()
    data.flags.writeable = False
    _scanner(size)(
        data,
        bounds,
        closers,
        keys,
        key_ends,
        values,
        value_ends,
        kinds,
        offsets,
        faults,
        containers,
    )
    kinds = kinds[: offsets[-1]]
    present = np.packbits(kinds != json_scan.NULL, bitorder="little")
    strings = pa.LargeStringArray.from_buffers
    return Members(
        strings(len(kinds), pa.py_buffer(key_ends), pa.py_buffer(keys)),
        strings(len(kinds), pa.py_buffer(value_ends), pa.py_buffer(values), pa.py_buffer(present)),
        kinds,
        offsets,
        faults,
        containers,
    )


def _scanner(size: int) -> Callable[..., None]:
    global _scanned_bytes
    _scanned_bytes += size
    return _compiled() if _scanned_bytes > _INTERPRETED_BYTES else _interpreted


def _interpreted(*arrays: NDArray[np.integer]) -> None:
    json_scan.scan(*(array.data for array in arrays))


@cache
def _compiled() -> Callable[..., None]:
    import numba

    # It allocates nothing, so it needs no reference counting.
    return numba.njit(cache=True, nogil=True, _nrt=False)(json_scan.scan)
