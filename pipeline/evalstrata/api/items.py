"""Items from a DataFrame, for work outside a dataset repository."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evalstrata.core.config.sources import AnswerIs, ItemMapping
from evalstrata.core.errors import InputError
from evalstrata.core.schemas import ITEM_SCHEMA
from evalstrata.files.cells import cell_text, column_text
from evalstrata.ingest.items import Records, make_items

_SOURCE = "frame"


def as_items(
    frame: pd.DataFrame | pa.Table,
    fields: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    answer_is: AnswerIs | None = None,
    options_in_prompt: bool = False,
) -> pa.Table:
    """Validate a frame as ingest validates a source, keeping its row order and its bare ids.

    The options are those of a source in params, with `constants` for `set`. A bad row raises
    InputError, which counts rows from 1.

    >>> frame = pd.DataFrame({"question": ["What is 6 x 7?"], "answer": [42]})
    >>> as_items(frame, {"prompt": "question"}).select(["answer", "scorer"]).to_pylist()
    [{'answer': '42', 'scorer': 'number'}]
    """
    mapping = ItemMapping.checked(
        fields=fields or {},
        set=constants or {},
        answer_is=answer_is,
        options_in_prompt=options_in_prompt,
    )
    if not len(frame):
        return ITEM_SCHEMA.empty_table()
    if isinstance(frame, pa.Table):
        if frame.schema.equals(ITEM_SCHEMA) and mapping == ItemMapping():
            return frame
        table = pa.table({name: column_text(frame[name]) for name in frame.column_names})
    else:
        table = pa.table({str(name): series_text(column) for name, column in frame.items()})
    size = len(frame)
    records = Records(table, pa.repeat(_SOURCE, size), np.arange(1, size + 1), {}, {})
    items, reasons = make_items(records, mapping, _SOURCE)
    if reasons:
        more = f" {len(reasons) - 1:,} more rows are bad." if len(reasons) > 1 else ""
        raise InputError(reasons[min(reasons)] + more, row=min(reasons) + 1)
    return items


def series_text(column: pd.Series) -> pa.Array:
    if column.dtype != object:
        return column_text(pa.array(column))
    # An object column may mix types, which Arrow refuses or would make alike.
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pa.array([None if absent else cell_text(cell) for cell, absent in cells], pa.string())
