"""Typed values as text, for files and frames that do not store text."""

import json
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa


def cell_text(value: Any) -> str | None:
    """A value as a person would write it. None and NaN are absent; containers become JSON."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return cell_text(value.tolist())
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, bool | list | tuple | dict):
        return _encode(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else cell_text(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def column_text(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        # Arrow's spelling is the shortest at the column's own precision: 0.1, not 0.10000000149.
        texts = column.cast(pa.string()).to_pylist()
        return pa.array([text and cell_text(float(text)) for text in texts], pa.string())
    if pa.types.is_nested(kind) or pa.types.is_temporal(kind):
        values = column.to_pylist(maps_as_pydicts="lossy")
        return pa.array([cell_text(value) for value in values], pa.string())
    return column.cast(pa.string())
