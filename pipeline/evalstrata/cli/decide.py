"""The command that records reviewers' decisions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project

if TYPE_CHECKING:
    from evalstrata.commands.decide import Recorded

_MOST_ROWS = 10_000


def decide(
    item: Annotated[str | None, typer.Argument(help="The item's id.")] = None,
    action: Annotated[str | None, typer.Argument(help="keep, move, drop or rekey.")] = None,
    reason: Annotated[str, typer.Option(help="Why. Required; it goes into manifests.")] = "",
    level: Annotated[str | None, typer.Option(help="For move: the new level.")] = None,
    answer: Annotated[str | None, typer.Option(help="For rekey: the right key.")] = None,
    also_accepted: Annotated[
        list[str] | None, typer.Option(help="For rekey: a further right key. May be repeated.")
    ] = None,
    reviewer: Annotated[str | None, typer.Option(help="Who decided.")] = None,
    write_sheet: Annotated[
        Path | None, typer.Option(help="Write the review queue to a new .xlsx or .csv file.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=_MOST_ROWS, help="The sheet's most rows.")] = 200,
    draft_only: Annotated[
        bool, typer.Option("--draft-only", help="Write only the items drawn for the draft.")
    ] = False,
    sheet: Annotated[Path | None, typer.Option(help="Record a filled-in sheet.")] = None,
    encoding: Annotated[str, typer.Option(help="Of a CSV sheet, such as gbk.")] = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Keep, move, drop or rekey an item, with a reason, in data/decisions.yaml.

    \b
    Example:
      evalstrata decide math/17 rekey --answer 42 --reason "The key skips the last step."
      evalstrata decide math/18 move --level hard --reason "It hides two more steps."
      evalstrata decide --write-sheet review.xlsx
      evalstrata decide --sheet review.xlsx
    """
    single = any((item, reason, level, answer, also_accepted))
    if single + bool(write_sheet) + bool(sheet) != 1 or (single and not (item and action)):
        raise InputError(
            "Give one of: an id and an action (keep, move, drop or rekey) with --reason; "
            "--write-sheet FILE; or --sheet FILE."
        )
    project = Project.find()
    if write_sheet:
        from evalstrata.commands import decide_sheet

        rows, waiting = decide_sheet.write_sheet(project, write_sheet, limit, draft_only=draft_only)
        if as_json:
            return print_json({"file": str(write_sheet), "rows": rows, "waiting": waiting})
        say(f"Wrote {rows:,} of the {waiting:,} item(s) that await a decision to {write_sheet}.")
        return say("Fill in action and reason, then run: evalstrata decide --sheet FILE")
    from evalstrata.commands.decide import Request, decide_from_sheet, decide_one

    if sheet:
        recorded = decide_from_sheet(project, sheet, reviewer=reviewer, encoding=encoding)
    else:
        request = Request(str(action), reason, level, answer, also_accepted or (), reviewer)
        recorded = decide_one(project, str(item), request)
    return _report(recorded, as_json)


def _report(recorded: "Recorded", as_json: bool) -> None:
    for note in recorded.notes:
        warn(note)
    if as_json:
        added = [each.model_dump(exclude_none=True) for each in recorded.added]
        print_json({**vars(recorded), "added": added})
        return
    held = f"; {recorded.already_held:,} were there already" if recorded.already_held else ""
    say(f"Recorded {len(recorded.added):,} decision(s) in data/decisions.yaml{held}.")
    if recorded.added:
        say("To apply them, run: dvc repro")


COMMANDS = {"decide": decide}
