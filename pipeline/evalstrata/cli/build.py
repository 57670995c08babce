"""Commands that run and explain a build."""

from typing import Annotated

import typer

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
    if name == "params":
        from evalstrata.stages import params

        params.run(Project.find())
    else:
        from evalstrata.stages.build import run_stage

        run_stage(Project.find(), name)


COMMANDS = {"stage": stage}
