"""What describes an item: its dates and its declared signals."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.config.sources import NAMED_SIGNALS, SIGNALS
from evalstrata.files.cells import cell_text
from evalstrata.files.json_scan import OBJECT
from evalstrata.files.nested import members
from evalstrata.ingest.columns import (
    Rejections,
    filled,
    per_value,
    present,
    shown,
    text_map,
    trimmed,
)
from evalstrata.ingest.fields import Fields

COUNT = r"(?i)\d+(?:\.\d*)?|\[.*\]|true|false|yes|no|是|否"
_COUNTED = tuple(name for name in NAMED_SIGNALS if name != "output_format")
_NOT_KNOWN = ("nan", "n/a", "na", "null", "none", "unknown", "-", "未知")
_DATE_FORMS = (
    *("%Y-%m-%d", "%Y年%m月%d日", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"),
)


def read_dates(fields: Fields, name: str, rejections: Rejections) -> pa.Array:
    texts = trimmed(fields.text(name))
    dates = per_value(texts, _iso_date, pa.string())
    rejections.add(
        present(texts) & ~present(dates),
        lambda row: (
            f"{name} {shown(texts, row)} is no date, or could be two. "
            "Write it year first, like 2027-01-31."
        ),
    )
    return dates


def _iso_date(text: str) -> str | None:
    """The one day that a text can mean. 15/01/2028 has one; 01/02/2028 has two, so gives None."""
    day = re.sub(r"[T ]\d\d?:\d\d.*", "", unicodedata.normalize("NFKC", text[:60]))
    day, found = re.sub(r"[/., ]+", "-", day), set()
    for form in _DATE_FORMS:
        with suppress(ValueError):
            found.add(datetime.strptime(day, form).date().isoformat())
    return found.pop() if len(found) == 1 else None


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
            signals[name] = _counts(name, signals[name], rejections)
    return text_map(signals, fields.size)


def _counts(name: str, texts: pa.Array, rejections: Rejections) -> pa.Array:
    counts = per_value(texts, _count, pa.string())
    rejections.add(
        present(texts) & ~present(counts),
        lambda row: (
            f"{name} {shown(texts, row)} is not a number from 0 up. Correct it, or leave "
            "it blank if it is unknown."
        ),
    )
    return filled(counts)


def _count(text: str) -> str | None:
    """A number in its plainest form, a list or truth as it is, and "" for a word for unknown."""
    if text.lower() in _NOT_KNOWN:
        return ""
    with suppress(ValueError):
        return cell_text(number + 0.0) if 0 <= (number := float(text)) < 1e15 else None
    return text if re.fullmatch(COUNT, text, re.DOTALL) else None
