"""Commands that collect evidence."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from evalstrata.cli.output import JsonFlag, print_json, print_table
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project

pilot = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Test the levels against real models, and keep the evidence.

    \b
    Example:
      evalstrata pilot plan
      evalstrata pilot run --base-url http://127.0.0.1:8080/v1 --model my-model
      dvc repro
    """,
)


class Cells(StrEnum):
    ANSWERS = "answers"
    VERDICTS = "verdicts"


# How to read result files. `score` takes the same.
ModelOption = Annotated[
    str | None, typer.Option("--model", help="The model's name, if the files lack or misspell it.")
]
MetricOption = Annotated[
    list[str] | None,
    typer.Option("--metric", help="The metric, scorer or column that is the verdict. Repeatable."),
]
FilterOption = Annotated[
    list[str] | None, typer.Option("--filter", help="The lm-eval filter to use. Repeatable.")
]
PassMarkOption = Annotated[
    float | None, typer.Option("--pass-mark", help="Graded scores from this up are correct.")
]
CellsOption = Annotated[
    Cells | None, typer.Option("--cells", help="What a table with a column per model holds.")
]
EncodingOption = Annotated[str, typer.Option("--encoding", help="A table's encoding, such as gbk.")]
TrustIdsOption = Annotated[
    bool, typer.Option("--trust-ids", help="Accept results whose question text is not the item's.")
]


@pilot.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Tables, harness logs, or folders of them.")],
    model: ModelOption = None,
    metric: MetricOption = None,
    filter_: FilterOption = None,
    pass_mark: PassMarkOption = None,
    cells: CellsOption = None,
    encoding: EncodingOption = "utf-8",
    trust_ids: TrustIdsOption = False,
    run: Annotated[
        str | None, typer.Option(help="A name that tells this run from the model's others.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="Who made the results, for credit.")] = None,
    date: Annotated[str | None, typer.Option(help="When the models were asked.")] = None,
    meta: Annotated[
        list[str] | None,
        typer.Option(help="NAME=VALUE: backend, prompt, decoding, scorer or a note. Repeatable."),
    ] = None,
    models: Annotated[
        Path | None, typer.Option(help="A table of such facts, with a `model` column.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="No real model gave these; reports will say so.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Take results into data/evidence: plain tables, or logs of lm-eval, Inspect or Lighteval.

    A plain table has item_id, model, and answer or correct or both; or item_id and a column per
    model. Importing twice adds nothing.

    \b
    Example:
      evalstrata pilot import results.csv --source "Our March run" --date 2027-03-01
      evalstrata pilot import lm-eval-output/ --filter flexible-extract --metric acc
    """
    from evalstrata.commands.pilot_import import import_results
    from evalstrata.evidence.runs import Reading

    if faulty := [pair for pair in meta or () if "=" not in pair]:
        raise InputError(f"--meta takes NAME=VALUE, such as backend=vllm, not {faulty[0]!r}.")
    facts: dict[str, Any] = {"source": source, "date": date, "simulated": simulated or None}
    facts |= dict(pair.split("=", 1) for pair in meta or ())
    reading = Reading(model, metric or (), filter_ or (), pass_mark, cells, encoding)
    report = import_results(
        Project.find(), files, reading, facts=facts, name=run, models=models, trust_ids=trust_ids
    )
    if as_json:
        print_json(report)
        return
    _print_results(report)
    say(
        f"Read {report['read']:,} result(s): {report['added']:,} added, "
        f"{report['already_held']:,} already held."
    )
    if report["added"]:
        say("Next: dvc repro, and commit data/evidence.")
    elif report["already_held"]:
        say("If these come from asking again, give them a name of their own: --run NAME")


def _print_results(report: dict[str, Any]) -> None:
    from evalstrata.evidence.tying import describe_problems

    if rows := report["models"]:
        print_table([name.replace("_", " ") for name in rows[0]], [[*r.values()] for r in rows])
    for sentence in describe_problems(report["problems"]):
        warn(sentence)


COMMANDS = {"pilot": pilot}
