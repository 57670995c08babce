"""The command line: parse, call, print. Commands import their work only when they run."""

import io
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError
from evalstrata.core.version import __version__

# Each module's COMMANDS maps a name to a function, or to a Typer group.
_MODULES = ("start", "build", "pilot", "decide", "release", "export", "results")


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"evalstrata {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn candidate questions into a frozen, versioned, difficulty-stratified evaluation set.

    \b
    Example:
      evalstrata init my-eval --from questions.csv
      cd my-eval && dvc repro
    """


def make_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in _MODULES:
        commands: dict[str, typer.Typer | Callable[..., None]]
        commands = import_module(f"evalstrata.cli.{module}").COMMANDS
        for name, command in commands.items():
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        make_app()(prog_name="evalstrata")
    except InputError as error:
        warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        warn(f"Error: {place}{error.strerror or error}. Put that right and run the command again.")
        sys.exit(1)
