"""What describes an item: its dates and its declared signals."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import mask
from evalstrata.core.config.sources import NAMED_SIGNALS, SIGNALS
from evalstrata.files.json_scan import OBJECT
from evalstrata.files.nested import members
from evalstrata.ingest.columns import Rejections, per_value, present, shown, text_map, trimmed
from evalstrata.ingest.fields import Fields

YEAR_FIRST = r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(?:[T ]\d.*)?"
COUNT = r"(?is)^(?:\d{1,9}(?:\.\d*)?|\.\d+|\[.*\]|true|false|yes|no|是|否)$"
_COUNTED = tuple(name for name in NAMED_SIGNALS if name != "output_format")


def read_dates(fields: Fields, name: str, rejections: Rejections) -> pa.Array:
    texts = trimmed(fields.text(name))
    dates = per_value(texts, _iso_date, pa.string())
    rejections.add(
        present(texts) & ~present(dates),
        lambda row: (
            f"{name} {shown(texts, row)} is not a date with its year first. "
            "Write it like 2027-01-31."
        ),
    )
    return dates


def _iso_date(text: str) -> str | None:
    # 01/02/2028 is two different days, so only the year may come first.
    with suppress(ValueError):
        if match := re.fullmatch(YEAR_FIRST, unicodedata.normalize("NFKC", text)):
            return date(*map(int, match.groups())).isoformat()
    return None


def read_signals(fields: Fields, rejections: Rejections) -> pa.Array:
    """The `difficulty_signals` object, and over it any signal with a column or constant."""
    written = fields.text(SIGNALS)
    found = members(written)
    signals, _ = found.columns()
    rejections.add(
        present(written) & (found.containers != OBJECT),
        f'{SIGNALS} is not a JSON object. Write it like {{"reasoning_steps": 3}}.',
    )
    signals = {name: trimmed(values) for name, values in signals.items()}
    for field in fields.names:
        if field in NAMED_SIGNALS or field.startswith(f"{SIGNALS}."):
            name, values = field.removeprefix(f"{SIGNALS}."), trimmed(fields.text(field))
            signals[name] = pc.coalesce(values, signals.get(name, values))
    for name in _COUNTED:
        if name in signals:
            _check_counts(name, signals[name], rejections)
    return text_map(signals, fields.size)


def _check_counts(name: str, texts: pa.Array, rejections: Rejections) -> None:
    rejections.add(
        present(texts) & ~mask(pc.match_substring_regex(texts, COUNT)),
        lambda row: (
            f"{name} {shown(texts, row)} is not a number from 0 up. Correct it, or leave "
            "it blank if it is unknown."
        ),
    )
