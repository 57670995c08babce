"""The command that writes tasks for harnesses."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json
from evalstrata.core.console import say
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project


def export(
    release: Annotated[
        str | None, typer.Option(help="A version or a release folder. By default, the draft.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")] = Path(
        "tasks"
    ),
    level: Annotated[list[str] | None, typer.Option(help="Only this level. May repeat.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Export the pilot plan instead.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write lm-eval, Inspect and Lighteval tasks that keep the ids, prompts and scoring rules.

    \b
    Example:
      evalstrata export --release 1.0.0 -o tasks
    """
    from evalstrata.commands.export import export_plan, export_release

    if plan and (release or level):
        raise InputError("--plan exports the whole pilot plan. Leave out --release and --level.")
    done = (
        export_plan(Project.find(), output)
        if plan
        else export_release(release, output, level or ())
    )
    if as_json:
        print_json(done)
        return
    say(f"Wrote {done['items']:,} items to {output}.")
    if done["left_out"]:
        say(f"Left out {done['left_out']:,} that have no key, or that only a judge can score.")
    task, folder = done["task"], shlex.quote(str(output))
    say(
        "Run one of these, adding your model's options:\n"
        f"  lm_eval --include_path {folder} --tasks {task} --apply_chat_template "
        "--log_samples -o logs\n"
        f"  inspect eval {folder}/inspect_task.py\n"
        f"  PYTHONPATH={folder} lighteval accelerate MODEL {task} --custom-tasks lighteval_task "
        "--save-details"
    )


COMMANDS = {"export": export}
