"""Proposing how a source's keys are read and judged, from a trial run over its records."""

import ast
import warnings
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.config.sources import ItemMapping
from evalstrata.ingest.columns import Rejections
from evalstrata.ingest.fields import Fields
from evalstrata.ingest.items import Records, make_items
from evalstrata.ingest.survey import Params, Sample

# About six English words or ten Chinese characters. No reply matches a sentence exactly.
_SENTENCE_BYTES = 32


def propose_scoring(records: Records, params: Params) -> Params:
    """A source's `answer_is` and `set`. Raises InputError if its keys can be read in two ways."""
    mapping = ItemMapping.model_validate(params)
    fields = Fields(records.table, mapping, Rejections(len(records.rows)))
    if "answer" not in fields.names:
        return {} if "scorer" in fields.names else {"set": {"scorer": "imported"}}
    items, _ = make_items(records, mapping, "trial")
    proposal: Params = {}
    # Stating it keeps a later edit of the file from changing how all its numbers are read.
    if (
        not mapping.answer_is
        and "option_labels" not in fields.names
        and items["choices"].null_count == 0
    ):
        keys = pc.drop_null(fields.columns("answer")[0])
        if pa.types.is_string(keys.type) and pc.all(pc.utf8_is_digit(keys)).as_py():
            proposal["answer_is"] = _number_reading(records, mapping, items)
    if "scorer" not in fields.names and (scorer := _scorer(items)):
        proposal["set"] = {"scorer": scorer}
    return {name: value for name, value in proposal.items() if value}


def _number_reading(records: Records, mapping: ItemMapping, items: pa.Table) -> str | None:
    for way in ("index0", "index1", "text"):
        read, _ = make_items(records, mapping.model_copy(update={"answer_is": way}), "trial")
        if read["answer"].equals(items["answer"]):
            return way
    return None


def _scorer(items: pa.Table) -> str | None:
    """One scorer for all items, or None to let each have the one that its key suggests."""
    keyed = items.select(["answer", "scorer"]).filter(items["answer"].is_valid())
    if len(keyed) < len(items) / 2:
        return None
    inferred = set(keyed["scorer"].unique().to_pylist())
    keys = keyed["answer"].take(Sample.rows(len(keyed))).to_pylist()
    if inferred & {"choice", "multi_select"} or "exact" not in inferred:
        return inferred.pop() if len(inferred) == 1 else None
    if sum(map(_is_literal, keys)) >= 0.95 * len(keys) and any(key[0] in "'[({" for key in keys):
        return "literal"
    if sum("\\" in key or key[0] == key[-1] == "$" for key in keys) >= 0.1 * len(keys):
        return "math"
    if median(len(key.encode()) for key in keys) > _SENTENCE_BYTES:
        return "imported"
    return "exact" if len(inferred) == 1 else None


def _is_literal(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.literal_eval(text[:10_000])
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
    return True
