"""Commands that collect evidence."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from evalstrata.cli.output import JsonFlag, print_json, print_table
from evalstrata.core.console import say, warn
from evalstrata.core.project import Project

_NEXT = "Next: dvc repro, and commit data/evidence."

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
MetaOption = Annotated[
    list[str] | None,
    typer.Option("--meta", help="NAME=VALUE: backend, prompt, decoding or a note. Repeatable."),
]
TrustIdsOption = Annotated[
    bool, typer.Option("--trust-ids", help="Accept results whose question text is not the item's.")
]


BaseUrl = Annotated[str, typer.Option(help="The server, such as http://127.0.0.1:8080/v1.")]
ServedModel = Annotated[str, typer.Option(help="The model, as the server names it.")]
KeyVariable = Annotated[
    str | None,
    typer.Option(
        help="The environment variable that holds the key. Without it, OPENAI_API_KEY is sent "
        "to OpenAI and to this machine, and nothing to other servers."
    ),
]
Concurrency = Annotated[int, typer.Option(min=1, max=1000, help="Requests under way at once.")]
Timeout = Annotated[float, typer.Option(min=0.01, help="Seconds to wait for a reply.")]
Retries = Annotated[
    int, typer.Option(min=0, help="Further tries after a limit, error or time-out.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count the requests, and send none.")]
RunName = Annotated[str | None, typer.Option(help="A name that tells this run from earlier ones.")]


@pilot.command()
def plan(
    per_level: Annotated[int, typer.Option(min=1, help="Items to draw from each level.")] = 30,
    level: Annotated[list[str] | None, typer.Option(help="Only this level. Repeatable.")] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another draw.")] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Instead of data/build/pilot/plan.jsonl.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw items from each level, favouring those, and the strata, that have no evidence yet.

    \b
    Example:
      evalstrata pilot plan --per-level 50
    """
    from evalstrata.commands.pilot_plan import write_plan

    report = write_plan(Project.find(), output, per_level, level or (), seed)
    if as_json:
        print_json(report)
        return
    _print_records(report["strata"])
    say(f"Wrote {report['items']:,} items to {report['plan']}.")
    named = f" --plan {shlex.quote(str(output))}" if output else ""
    say(f"Next, for each model: evalstrata pilot run{named} --base-url URL --model NAME")


@pilot.command("run")
def run_(
    base_url: BaseUrl,
    model: ServedModel,
    plan: Annotated[
        Path | None,
        typer.Option(help="A plan, or any table of item ids, instead of the last plan."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Replies to each item.")] = 1,
    run: RunName = None,
    api_key_env: KeyVariable = None,
    concurrency: Concurrency = 4,
    timeout: Timeout = 600,
    retries: Retries = 4,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Ask a model the planned items, through any OpenAI-compatible server.

    The prompt and decoding come from `pilot` in params.yaml. Running it again asks only what
    is missing or failed.

    \b
    Example:
      evalstrata pilot run --base-url http://127.0.0.1:8080/v1 --model my-model --dry-run
    """
    from evalstrata.commands.pilot_run import run_pilot
    from evalstrata.evidence.server import Server

    server = Server(base_url, model, api_key_env, concurrency, timeout, retries)
    report = run_pilot(
        Project.find(), server, plan=plan, repeats=repeats, name=run, dry_run=dry_run
    )
    if as_json:
        print_json(report)
    elif dry_run:
        say(
            f"Would send {report['requests']:,} request(s), with {report['prompt_characters']:,} "
            f"characters of prompts; {report['already_held']:,} already answered."
        )
    else:
        _print_records(report["models"])
        _print_asked(report)


def label(
    base_url: BaseUrl,
    model: ServedModel,
    signal: Annotated[list[str] | None, typer.Option(help="Only this signal. Repeatable.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many items.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Also replace another model's or rubric's labels.")
    ] = False,
    strict_json: Annotated[
        bool, typer.Option("--strict-json", help="Send a JSON schema. Small models need it.")
    ] = False,
    api_key_env: KeyVariable = None,
    concurrency: Concurrency = 4,
    timeout: Timeout = 600,
    retries: Retries = 4,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Have a model estimate the difficulty signals that items lack.

    The estimates are evidence, marked model-labelled. Declared and derived signals always win.

    \b
    Example:
      evalstrata label --base-url http://127.0.0.1:8080/v1 --model my-model --limit 20
    """
    from evalstrata.commands.label import label_signals
    from evalstrata.evidence.server import Server

    report = label_signals(
        Project.find(),
        Server(base_url, model, api_key_env, concurrency, timeout, retries),
        signals=signal or (),
        limit=limit,
        again=again,
        strict_json=strict_json,
        dry_run=dry_run,
    )
    if as_json:
        print_json(report)
    elif dry_run:
        say(f"Would send {report['requests']:,} request(s), one for each item that lacks a signal.")
    else:
        _print_records(report["signals"])
        _print_asked(report)
        if not strict_json and any(counts["unusable"] for counts in report["signals"]):
            say("Unusable estimates stay unknown. --strict-json holds a model to the format.")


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
    run: RunName = None,
    source: Annotated[str | None, typer.Option(help="Who made the results, for credit.")] = None,
    date: Annotated[str | None, typer.Option(help="When the models were asked.")] = None,
    meta: MetaOption = None,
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
    from evalstrata.commands.pilot_import import import_results, meta_pairs
    from evalstrata.evidence.runs import Reading
    from evalstrata.evidence.tying import describe_problems

    facts: dict[str, Any] = {"source": source, "date": date, "simulated": simulated or None}
    facts |= meta_pairs(meta or ())
    reading = Reading(model, metric or (), filter_ or (), pass_mark, cells, encoding)
    report = import_results(
        Project.find(), files, reading, facts=facts, name=run, models=models, trust_ids=trust_ids
    )
    if as_json:
        print_json(report)
        return
    _print_records(report["models"])
    for sentence in describe_problems(report["problems"]):
        warn(sentence)
    say(
        f"Read {report['read']:,} result(s): {report['added']:,} added, "
        f"{report['already_held']:,} already held."
    )
    if report["added"]:
        say(_NEXT)
    elif report["already_held"]:
        say("If these come from asking again, give them a name of their own: --run NAME")


def _print_records(records: list[dict[str, Any]]) -> None:
    if records:
        header = [name.replace("_", " ") for name in records[0]]
        print_table(header, [[*record.values()] for record in records])


def _print_asked(report: dict[str, Any]) -> None:
    for failure, count in report["failures"].items():
        warn(f"{count:,} request(s) failed, and will be sent again next time: {failure}")
    say(f"Sent {report['requests']:,} request(s)." + (f" {_NEXT}" if report["files"] else ""))


COMMANDS = {"pilot": pilot, "label": label}
