"""A short report that prints alike on a terminal, as Markdown and as a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from evalstrata.text.escape import markdown_table, markdown_text

# Plots are drawn only for a page.
Plots = Callable[[], Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class Section:
    heading: str
    lines: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    text_columns: int = 1
    """How many columns, from the left, hold words. The rest are figures."""
    plots: Plots = tuple
    """Gives each plot's caption, which may be empty, and its markup."""


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def parts(self) -> list[Section]:
        return [*self.sections, *([Section("Notes", self.notes)] if self.notes else [])]

    def markdown(self) -> str:
        blocks = [f"# {markdown_text(self.title)}", _paragraph(self.subtitle)]
        for section in self.parts:
            blocks += [f"## {markdown_text(section.heading)}", *map(_paragraph, section.lines)]
            blocks += [markdown_table(section.header, section.rows)] if section.rows else []
        return "\n\n".join(blocks)

    def html(self) -> str:
        from evalstrata.pages.render import render

        return render("document.html", title=self.title, subtitle=self.subtitle, parts=self.parts)


def _paragraph(text: str) -> str:
    # A model's name may open a line, and must not start a list.
    first, space, rest = markdown_text(text).partition(" ")
    if first in ("-", "+") or (first[:-1].isdecimal() and first[-1] in ".)"):
        first = f"{first[:-1]}\\{first[-1]}"
    return first + space + rest
