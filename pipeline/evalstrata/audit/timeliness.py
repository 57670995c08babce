"""Keys that have expired or are due for review."""

from calendar import monthrange
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstrata.core.columns import Column, counts, mask, whole
from evalstrata.core.config.audit import TimelinessConfig

# An item is in the first of these that applies.
STATES = ("expired", "overdue", "expiring", "never_reviewed", "current")


def review_dates(items: pa.Table, config: TimelinessConfig, as_of: str) -> pa.Table:
    """Each item's `last_review`, `review_due`, and `timeliness` on the day `as_of`."""
    own = [items[name] for name in ("reviewed_on", "decided_on") if name in items.column_names]
    last = pc.max_element_wise(*own, pa.scalar(config.last_review, pa.string()))
    due = for_each_date(last, lambda day: _months_after(day, config.review_months))
    horizon = _months_after(date.fromisoformat(as_of), config.review_months)
    tests = [
        pc.less(items["valid_until"], as_of),
        pc.less_equal(due, as_of),
        pc.less(items["valid_until"], pc.coalesce(due, horizon)),
        last.is_null(),
    ]
    state = np.select(list(map(mask, tests)), range(len(tests)), len(tests))
    names = pa.array(STATES)
    return pa.table({"last_review": last, "review_due": due, "timeliness": names.take(state)})


def summarise_timeliness(items: pa.Table, as_of: str) -> dict[str, Any]:
    """`items` has the columns of `review_dates`, and `valid_until`, `time_wording`, `selected`."""

    def tally(part: pa.Table) -> dict[str, int]:
        states, drifting = counts(part["timeliness"]), mask(part["time_wording"].is_valid())
        open_ended = drifting & mask(part["valid_until"].is_null())
        return {state: states.get(state, 0) for state in STATES} | {
            "time_sensitive": int(drifting.sum()),
            "time_sensitive_without_expiry": int(open_ended.sum()),
        }

    release = items.filter(items["selected"])
    return {
        "as_of": as_of,
        # A set is as fresh as its stalest item.
        "last_review": pc.min(release["last_review"]).as_py(),
        "next_review": pc.min(release["review_due"]).as_py(),
        "unreviewed": release["last_review"].null_count,
        "pool": tally(items),
        "release": tally(release),
    }


def due_notices(items: pa.Table, config: TimelinessConfig, today: date) -> list[str]:
    """Sentences on what has expired or is due for review today; none if nothing is."""
    dates = review_dates(items, config, today.isoformat())
    notices = []
    for state, problem in (
        ("expired", "past valid_until. Correct the key and its date, or drop the item"),
        ("overdue", "due for review. Afterwards set audit.timeliness.last_review"),
        ("expiring", "set to expire before the next review"),
    ):
        if ids := items["id"].filter(pc.equal(dates["timeliness"], state)):
            named = ", ".join(ids[:3].to_pylist()) + ("…" if len(ids) > 3 else "")
            subject = "1 item is" if len(ids) == 1 else f"{len(ids):,} items are"
            notices.append(f"On {today}, {subject} {problem} ({named}).")
    return notices


def _months_after(day: date, months: int) -> str:
    years, month = divmod(day.month - 1 + months, 12)
    year = min(day.year + years, date.max.year)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])).isoformat()


def for_each_date(dates: Column, convert: Callable[[date], str]) -> pa.Array:
    """Convert a column of ISO dates, each distinct one once."""
    encoded = whole(dates).dictionary_encode()
    converted = [convert(date.fromisoformat(day)) for day in encoded.dictionary.to_pylist()]
    return pa.array(converted, pa.string()).take(encoded.indices)
