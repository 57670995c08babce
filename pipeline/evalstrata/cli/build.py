"""Commands that run and explain a build."""

import atexit
import gc
from typing import Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json
from evalstrata.core.console import say
from evalstrata.core.dag import STAGES
from evalstrata.core.errors import InputError, suggest
from evalstrata.core.project import Project

_NAMES = ("params", *STAGES)


def stage(name: Annotated[str, typer.Argument(help=f"One of: {', '.join(_NAMES)}.")]) -> None:
    """Run one stage. This is what dvc.yaml calls; `dvc repro` runs those that are out of date.

    \b
    Example:
      evalstrata stage ingest
    """
    if name not in _NAMES:
        raise InputError(f"There is no stage {name!r}. {suggest(name, _NAMES)}")
    # A stage's objects are mostly libraries' modules, which the collector would walk for nothing.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if name == "params":
        from evalstrata.stages import params

        params.run(Project.find())
    else:
        from evalstrata.stages.build import run_stage

        run_stage(Project.find(), name)


def why(
    item: Annotated[str, typer.Argument(metavar="ID", help="A full id, or a bare one if unique.")],
    as_json: JsonFlag = False,
) -> None:
    """Tell one item's story, from its source row to the release.

    \b
    Example:
      evalstrata why generated/maths-en-001
    """
    from evalstrata.commands.why import item_story
    from evalstrata.commands.why_text import story_text

    story = item_story(Project.find(), item)
    if as_json:
        print_json(story)
    else:
        say(story_text(story))


COMMANDS = {"stage": stage, "why": why}
