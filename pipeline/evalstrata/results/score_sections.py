"""The sections that report scores, rankings and rescoring."""

from collections.abc import Sequence
from functools import partial

from evalstrata.core.names import UNPARSED
from evalstrata.pages.document import Section
from evalstrata.results import wording
from evalstrata.results.scores import Record
from evalstrata.results.slices import OVERALL
from evalstrata.results.tally import GAPS, RERUN
from evalstrata.results.wording import grouped, informative, percent, score_bounds

_MOST_ROWS_IN_A_PLOT = 60


def score_sections(records: Sequence[Record], summary: Sequence[str] = ()) -> list[Section]:
    """A section for each field. Records with a `rank` show it."""
    counts = [name for name in (UNPARSED, *GAPS) if any(record[name] for record in records)]
    ranked = "rank" in records[0]
    header = ["model", *["rank"] * ranked, "n", "score", "95% interval", *counts]
    sections = []
    for field, own in grouped(informative(records), "slice").items():
        by_value, sliced, name = grouped(own, "value"), field != OVERALL, field.replace("_", " ")
        rows = [
            [*[value] * sliced, record["model"], *([_rank(record)] if ranked else [])]
            + [f"{record['n']:,}", percent(record["score"]), score_bounds(record)]
            + [f"{record[count]:,}" for count in counts]
            for value, group in by_value.items()
            for record in group
        ]
        heading, lines = (f"By {name}", ()) if sliced else ("Overall", summary)
        plots = partial(_score_plots, heading, by_value)
        sections.append(
            Section(heading, lines, [*[name] * sliced, *header], rows, 1 + sliced, plots)
        )
    return sections


def size_section(records: Sequence[Record], wanted: float) -> Section:
    """What the whole set and each level can decide."""
    first = [r for r in informative(records) if r["model"] == records[0]["model"]]
    rows = [
        [
            wording.slice_name(record),
            f"{record['items']:,}",
            "too few items"
            if record["detectable"] is None
            else f"{100 * record['detectable']:.1f}",
            f"{record['items_needed']:,}",
        ]
        for record in first
        if record["slice"] in (OVERALL, "level")
    ]
    header = [
        "slice",
        "items",
        "smallest difference (points)",
        f"items for {100 * wanted:g} points",
    ]
    line = "What comparing two models can detect, four times in five, with every slice tested."
    return Section("Size for the decision", [line], header, rows)


def rescoring_sections(records: Sequence[Record], rerun_ids: Sequence[str]) -> list[Section]:
    moved = [record for record in records if record["rank_before"] != record["rank_after"]]
    ranks = Section(
        "Rank changes",
        [f"{len(moved)} of {len(records)} models changed place, by score alone."],
        ["model", "before", "after"],
        [[r["model"], *(r[key] or "none" for key in ("rank_before", "rank_after"))] for r in moved],
    )
    header = ["model", "as published", "with errata", "change", "items changed", "to rerun"]
    rows = [
        [r["model"], percent(r["before"]), percent(r["after"]), wording.points(_change(r), 2)]
        + [r[count] for count in ("items_changed", RERUN)]
        for r in records
    ]
    scores = Section("Scores", (), header, rows, plots=partial(_change_plot, records))
    why = "The question was edited, or the key changed and no reply was kept to judge again."
    rerun = Section("Items to run again", [why], ["id"], [[name] for name in rerun_ids])
    return [ranks, scores, *([rerun] if rerun_ids else [])]


def _rank(record: Record) -> str:
    best, worst = record["rank"], record["worst_rank"]
    return wording.UNDEFINED if best is None else str(best) if best == worst else f"{best}-{worst}"


def _change(record: Record) -> float | None:
    before, after = record["before"], record["after"]
    return None if None in (before, after) else after - before


def _change_plot(records: Sequence[Record]) -> list[tuple[str, str]]:
    from evalstrata.pages.plots import Mark, bars

    marks = [Mark(r["model"], _change(r), note=wording.points(_change(r), 2)) for r in records]
    return [("", bars(marks, "Change of score, in points", tick=wording.point_tick))]


def _score_plots(title: str, by_value: dict[str, list[Record]]) -> list[tuple[str, str]]:
    from evalstrata.pages.plots import Mark, points

    def mark(label: str, record: Record) -> Mark:
        note = f"{percent(record['score'])}, n = {record['n']:,}"
        note += f", rank {_rank(record)}" if "rank" in record else ""
        return Mark(label, record["score"], record["low"], record["high"], note)

    records = [record for own in by_value.values() for record in own]
    groups = {
        value if len(by_value) > 1 else "": [mark(record["model"], record) for record in own]
        for value, own in by_value.items()
    }
    if len(by_value) == len(records) > 1:
        groups = {"": [mark(record["value"], record) for record in records]}
    elif len(by_value) > 6 and len(records) > _MOST_ROWS_IN_A_PLOT:
        return []
    return [(caption, points(marks, title, span=(0, 1))) for caption, marks in groups.items()]
