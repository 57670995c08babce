"""Commands that start a dataset repository and check one."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError, listed
from evalstrata.core.project import Project

if TYPE_CHECKING:
    from evalstrata.commands.starter import Proposal


class KeyReading(StrEnum):
    letter = "letter"
    text = "text"
    index0 = "index0"
    index1 = "index1"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")],
    more: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", hidden=True)] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE...", help="Files or folders of candidate items."),
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="The encoding of the CSV and TSV files, such as gbk.")
    ] = "utf-8",
    license_: Annotated[str | None, typer.Option("--license", help="The files' licence.")] = None,
    answer_is: Annotated[
        KeyReading | None, typer.Option(help="How keys name options, if that is ambiguous.")
    ] = None,
) -> None:
    """Make a dataset repository, and propose its params from the files.

    In an existing one, it updates dvc.yaml and the params schema, and leaves params and data alone.

    \b
    Example:
      evalstrata init my-eval --from questions.xlsx more/*.jsonl
      evalstrata init my-eval --from 题库.csv --encoding gbk
    """
    from evalstrata.commands.init import init_project

    if more and not files:
        raise InputError("Put --from before the files: evalstrata init DIR --from FILE...")
    if folder.is_file():
        raise InputError(
            "is a file. Name a folder first: evalstrata init DIR --from FILE", file=folder
        )
    stated = {"license": license_, "answer_is": answer_is and answer_is.value}
    stated = {name: value for name, value in stated.items() if value}
    started = init_project(folder, [*(files or []), *(more or [])], encoding, stated)
    for proposal in started.proposals:
        _print_proposal(proposal)
    params = folder / "params.yaml"
    if started.unwritten:
        say(f"{params} is yours, and was left alone. Add this to it:\n\n{started.unwritten}")
    if problems := [each.problem for each in started.proposals if each.problem]:
        raise InputError("\n".join([*problems, f"All else is ready. Put that right in {params}."]))
    build = "dvc repro" if folder == Path() else f"cd {shlex.quote(str(folder))} && dvc repro"
    if started.proposals:
        say(f"Next: look over {params}, then: {build}")
    elif started.is_new:
        say(f"Next: put items in {folder / 'data/sources'}, name them in {params}, then: {build}")
    else:
        say(f"dvc.yaml and the params schema are up to date. Next: {build}")


def _print_proposal(proposal: Proposal) -> None:
    from evalstrata.core.columns import counts
    from evalstrata.stages.ingest import describe_rejections

    if (source := proposal.source) is None:
        return
    scorers = counts(source.items["scorer"])
    say(
        f"{proposal.name}: {len(source.items):,} items from {len(proposal.copies):,} file(s), "
        f"{len(source.rejected):,} rows rejected; scored by {', '.join(scorers) or 'nothing'}."
    )
    fields = proposal.params.get("fields", {})
    if mapped := [
        f"{ours}: {theirs}" for ours, theirs in fields.items() if isinstance(theirs, str)
    ]:
        say(f"  {', '.join(mapped)}")
    if unmapped := proposal.unmapped:
        say(f"  Kept, but never shown to a model: {listed(unmapped, 12)}")
    if "imported" in scorers:
        say("  `imported` is for items with no key to match: their verdicts come with the results.")
    for line in [*source.warnings, *describe_rejections(source.rejected)]:
        warn(f"  {line}")


def check(as_json: JsonFlag = False) -> None:
    """Validate params and inputs without building, and say what is due for review today.

    Exits with 1 if anything would stop a build. Rejected rows are warnings.

    \b
    Example:
      evalstrata check
    """
    from evalstrata.commands.check import check_project

    found = check_project(Project.find(), date.today())
    if as_json:
        print_json({"ok": not found.errors, **asdict(found)})
    else:
        for line in found.errors:
            warn(f"Error: {line}")
        for line in found.warnings:
            warn(f"Warning: {line}")
        for line in found.due:
            say(f"Due: {line}")
        if found.counts:
            say(
                "{rows_read:,} rows read: {kept:,} kept, {rejected:,} rejected.".format(
                    **found.counts
                )
            )
        if not found.errors:
            say("Params and inputs are valid. Next: dvc repro")
    raise typer.Exit(1 if found.errors else 0)


COMMANDS = {"init": init, "check": check}
