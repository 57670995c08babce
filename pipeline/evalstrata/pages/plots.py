"""Small horizontal plots as inline SVG. They take their colours from the page's stylesheet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

from markupsafe import Markup
from rich.cells import cell_len, set_cell_size

from evalstrata.pages.render import render

_PLOT_WIDTH = 520
_CELL_WIDTH = 7.2
_LONGEST_LABEL = 36

Formatter = Callable[[float], str]


class Mark(NamedTuple):
    """One row of a plot. A value of None is unknown, and leaves the row empty but for its note."""

    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    note: str = ""
    tone: str = "accent"
    """One of `accent`, `good`, `bad`, `warn` and `muted`."""


def points(
    marks: Sequence[Mark],
    title: str,
    *,
    span: tuple[float, float] | None = None,
    tick: Formatter = "{:.0%}".format,
) -> Markup:
    """Points with intervals. The axis fits the data unless `span` is given; 0 gets a line."""
    return _plot(marks, title, span or _extent(marks), tick, bars=False)


def bars(marks: Sequence[Mark], title: str, *, tick: Formatter = "{:,.10g}".format) -> Markup:
    """Bars from 0, in either direction."""
    return _plot(marks, title, _extent([*marks, Mark("", 0)]), tick, bars=True)


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    left: float

    def x(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.left + _PLOT_WIDTH * share, 1)


def _plot(
    marks: Sequence[Mark], title: str, span: tuple[float, float], tick: Formatter, *, bars: bool
) -> Markup:
    labels = [_shortened(mark.label) for mark in marks]
    axis = _Axis(_ticks(*span), left=_text_width(labels) + 24)
    notes_at = axis.left + _PLOT_WIDTH + 16
    return Markup(
        render(
            "plot.svg",
            title=title,
            rows=list(zip(labels, marks, strict=True)),
            axis=axis,
            tick=tick,
            bars=bars,
            notes_at=notes_at,
            width=notes_at + _text_width([mark.note for mark in marks]) + 12,
        )
    )


def _extent(marks: Sequence[Mark]) -> tuple[float, float]:
    known = [x for mark in marks for x in (mark.value, mark.low, mark.high) if x is not None]
    low, high = min(known, default=0), max(known, default=0)
    return (low, high) if low < high else (min(low, 0), max(high, 1))


def _ticks(low: float, high: float) -> list[float]:
    """Up to seven or so round values that enclose a span."""
    rough = (high - low) / 6
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = floor(round(low / step, 9)), ceil(round(high / step, 9))
    return [step * count for count in range(first, last + 1)]


def _shortened(label: str) -> str:
    fits = cell_len(label) <= _LONGEST_LABEL
    return label if fits else set_cell_size(label, _LONGEST_LABEL - 1).rstrip() + "…"


def _text_width(texts: Sequence[str]) -> int:
    return ceil(max(map(cell_len, texts), default=0) * _CELL_WIDTH)
