"""The sections that report a difference: between two models, or between two versions."""

from collections.abc import Sequence
from functools import partial

from evalstrata.pages.document import Section
from evalstrata.results import wording
from evalstrata.results.comparison import BETTER, WORSE
from evalstrata.results.scores import Record
from evalstrata.results.versions import PARTS
from evalstrata.results.wording import difference_bounds, p_value, percent, points, slice_name

_TONES = {BETTER: "good", WORSE: "bad"}
_MOST_FLIPS = 20


def pair_sections(
    records: Sequence[Record], words: Sequence[str], flips: Sequence[Record]
) -> list[Section]:
    records = wording.informative(records)
    names = [records[0]["model"], records[0]["other"]]
    header = ["slice", "verdict", "n", *names, "difference", "interval", "won", "lost", "p"]
    rows = [
        [
            *(slice_name(r), r["verdict"], f"{r['n']:,}"),
            *(percent(r["score"]), percent(r["other_score"]), points(r["difference"])),
            *(difference_bounds(r["low"], r["high"]), r["wins"], r["losses"]),
            p_value(r["p_adjusted"]),
        ]
        for r in records
    ]
    method = "Differences are in points. Intervals and p-values hold for all slices at once (95%)."
    return [
        Section("In short", words),
        Section("Paired differences", [method], header, rows, 2, partial(_pair_plot, records)),
        _flips_section(flips, names),
    ]


def version_sections(records: Sequence[Record]) -> list[Section]:
    header = ["model", "on shared items", "before", "after", "change", *PARTS]
    rows = [
        [r["model"], r["verdict"], percent(r["before"]), percent(r["after"])]
        + [points(r[name], 2) for name in ("change", *PARTS)]
        for r in records
    ]
    split = Section("The split, in points", (), header, rows, 2, partial(_split_plots, records))
    return [
        Section("In short", [version_words(record) for record in records]),
        split,
        Section("The parts", (), ["part", "meaning"], list(PARTS.items()), 2),
    ]


def version_words(record: Record) -> str:
    largest = max(PARTS, key=lambda name: abs(record[name]))
    cause = f"Largest part: {PARTS[largest].lower()} ({points(record[largest], 2)}). "
    bounds = difference_bounds(record["shared_low"], record["shared_high"])
    return (
        f"{record['model']}: {percent(record['before'])} to {percent(record['after'])} "
        f"({points(record['change'], 2)} points). {cause if record[largest] else ''}"
        f"The model itself, on {record['shared']:,} shared items: {record['verdict']} ({bounds})."
    )


def _flips_section(flips: Sequence[Record], names: list[str]) -> Section:
    won = [flip for flip in flips if flip["score"] > flip["other_score"]]
    lost = [flip for flip in flips if flip["score"] < flip["other_score"]]
    shown = won[: _MOST_FLIPS // 2] + lost[: _MOST_FLIPS // 2]
    line = f"{names[0]} won {len(won):,} items and lost {len(lost):,}."
    line += f" Here are {len(shown)}; --json lists them all." if len(shown) < len(flips) else ""
    rows = [
        [f["id"], f["level"], f["task_type"], f"{f['score']:.2g}", f"{f['other_score']:.2g}"]
        for f in shown
    ]
    return Section("Items that flipped", [line], ["id", "level", "task type", *names], rows, 3)


def _pair_plot(records: Sequence[Record]) -> list[tuple[str, str]]:
    from evalstrata.pages import plots

    marks = [
        plots.Mark(
            *(slice_name(r), r["difference"], r["low"], r["high"]),
            note=f"{points(r['difference'])}, {r['verdict']}",
            tone=_TONES.get(r["verdict"], "muted"),
        )
        for r in records
    ]
    reach = max(abs(r[bound] or 0.01) for r in records for bound in ("low", "high"))
    title = "Difference in points"
    return [("", plots.points(marks, title, span=(-reach, reach), tick=wording.point_tick))]


def _split_plots(records: Sequence[Record]) -> list[tuple[str, str]]:
    from evalstrata.pages.plots import Mark, bars

    def plot(record: Record) -> str:
        tones = {name: "good" if record[name] > 0 else "bad" for name in PARTS}
        marks = [
            Mark(name, record[name], note=points(record[name], 2), tone=tone)
            for name, tone in (tones | {"change": "accent"}).items()
        ]
        return bars(marks, "Parts of the change, in points", tick=wording.point_tick)

    return [(record["model"], plot(record)) for record in records]
