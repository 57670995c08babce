"""Printing a report on the terminal, as Markdown, as JSON or as a page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstrata.cli.output import print_json, print_table
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError

if TYPE_CHECKING:
    from evalstrata.commands.score import Report

MarkdownFlag = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
HtmlOption = Annotated[
    Path | None, typer.Option("--html", help="Also write one offline page, with plots.")
]


def show(report: Report, as_json: bool, markdown: bool, html: Path | None) -> None:
    from evalstrata.commands.score import write_page

    document = report.document
    if as_json and markdown:
        raise InputError("Give --json or --markdown, not both.")
    if html:
        write_page(html, report)
    if as_json:
        print_json(report.data)
        for note in document.notes:
            warn(note)
    elif markdown:
        say(document.markdown())
    else:
        say(f"{document.title}\n{document.subtitle}")
        for section in document.parts:
            say("\n".join(["", section.heading, "-" * len(section.heading), *section.lines]))
            if section.rows:
                print_table(section.header, section.rows)
    if html:
        warn(f"Wrote {html}")
