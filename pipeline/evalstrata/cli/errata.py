"""Commands that correct a published version without touching it."""

from __future__ import annotations

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json, print_table
from evalstrata.cli.reporting import HtmlOption, MarkdownFlag, show
from evalstrata.core.console import say
from evalstrata.core.project import Project

if TYPE_CHECKING:
    from evalstrata.commands.errata import Draft
    from evalstrata.release.store import Release

errata = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Correct a published version by an overlay, and rescore saved results.

    \b
    Example:
      evalstrata errata add gsm/288 --answer 4 --reason "The last step drops a day."
      evalstrata errata rescore
    """,
)

ErrataOption = Annotated[
    Path | None, typer.Option("--errata", help="The errata file. Default: data/errata.yaml")
]
PublishedOption = Annotated[
    str | None,
    typer.Option("--release", help="A version or folder. Default: the current published version."),
]
DateOption = Annotated[str | None, typer.Option("--date", help="YYYY-MM-DD. Default: today.")]


@errata.command()
def add(
    item: Annotated[str, typer.Argument(metavar="ID")],
    reason: Annotated[str, typer.Option(help="Why the published item is wrong.")],
    answer: Annotated[str | None, typer.Option(help="The right key; of options, a letter.")] = None,
    also_accept: Annotated[
        list[str] | None, typer.Option(help="A further key that counts. Repeatable.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="The question, reworded.")] = None,
    context: Annotated[str | None, typer.Option(help="The passage, reworded.")] = None,
    choice: Annotated[
        list[str] | None, typer.Option(help="Give every option again, in order. Repeatable.")
    ] = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Stop counting the item.")] = False,
    release: PublishedOption = None,
    day: DateOption = None,
    errata_file: ErrataOption = None,
) -> None:
    """Correct one item's key or wording, or withdraw it.

    \b
    Example:
      evalstrata errata add gsm/288 --answer 4 --reason "The last step drops a day."
      evalstrata errata add gsm/12 --withdraw --reason "It has two readings." --release 1.0.0
    """
    from evalstrata.commands.errata import item_draft, published_release
    from evalstrata.commands.versions import project_here

    project = project_here()
    opened = published_release(project, release)
    changes = {"answer": answer, "also_accepted": also_accept or None, "withdrawn": withdraw}
    wording = {"prompt": prompt, "context": context, "choices": choice or None}
    draft = item_draft(opened, item, reason=reason, **changes, **wording)
    _record(project, opened, [draft], day, errata_file)


@errata.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A table with item_id and the right key.")],
    column: Annotated[str, typer.Option(help="The column that holds the right key.")] = "answer",
    reason: Annotated[str | None, typer.Option(help="For rows with no `reason` cell.")] = None,
    release: PublishedOption = None,
    day: DateOption = None,
    errata_file: ErrataOption = None,
) -> None:
    """Correct many keys from a table. Rows that agree with the release add nothing.

    \b
    Example:
      evalstrata errata import platinum.csv --column platinum_answer --reason "GSM8K-Platinum"
    """
    from evalstrata.commands.errata import published_release, table_drafts
    from evalstrata.commands.versions import project_here

    project = project_here()
    opened = published_release(project, release)
    drafts, notes = table_drafts(opened, file, column, reason)
    for note in notes:
        say(note)
    _record(project, opened, drafts, day, errata_file)


@errata.command("list")
def list_(errata_file: ErrataOption = None, as_json: JsonFlag = False) -> None:
    """Show every erratum, oldest first.

    \b
    Example:
      evalstrata errata list --json
    """
    from evalstrata.commands.result_sets import find_errata

    entries = find_errata(None if errata_file else Project.find(), errata_file)
    if as_json:
        print_json([entry.model_dump(exclude_defaults=True) for entry in entries])
    elif entries:
        rows = ([e.version, e.id, e.date, ", ".join(e.flags), e.reason] for e in entries)
        print_table(["version", "id", "date", "change", "reason"], rows)
    else:
        say("There are no errata.")


@errata.command()
def rescore(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Results. Default: those saved by score --save."),
    ] = None,
    release: PublishedOption = None,
    errata_file: ErrataOption = None,
    as_json: JsonFlag = False,
    markdown: MarkdownFlag = False,
    html: HtmlOption = None,
) -> None:
    """Rescore results under the errata, with no model call; list rank changes and items to rerun.

    \b
    Example:
      evalstrata errata rescore --release 1.0.0 --markdown
    """
    from evalstrata.commands.errata import published_release, report_rescoring
    from evalstrata.commands.result_inputs import Inputs, read_runs
    from evalstrata.commands.result_sets import find_errata, release_set
    from evalstrata.commands.versions import project_here
    from evalstrata.evidence.runs import Reading

    project = project_here()
    itemset = release_set(published_release(project, release))
    inputs = Inputs(read_runs(files or (), Reading(), ()))
    report = report_rescoring(project, itemset, inputs, find_errata(project, errata_file))
    show(report, as_json, markdown, html)


def _record(
    project: Project | None,
    release: Release,
    drafts: list[Draft],
    day: str | None,
    path: Path | None,
) -> None:
    from evalstrata.commands.errata import record_errata

    path = path or Project.find().errata
    added, unchanged = record_errata(project, path, release, drafts, day or str(date.today()))
    rest = f" {unchanged:,} changed nothing." if unchanged else ""
    shown = project.relative(path) if project else path
    say(f"Recorded {len(added):,} correction(s) to {release.version} in {shown}.{rest}")
    if added:
        say(
            "Scores on it now apply them; evalstrata errata rescore [FILE] lists the rank changes. "
            "The next draft takes them in, once params.yaml has a new release.version, with "
            f'release.parent "{release.version}".'
        )
