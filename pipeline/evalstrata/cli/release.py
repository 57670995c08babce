"""Commands that publish, fetch, check and compare releases."""

import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evalstrata.cli.output import JsonFlag, print_json, print_table
from evalstrata.core.console import say, warn
from evalstrata.core.errors import InputError
from evalstrata.core.project import Project

_PROBLEMS_SHOWN = 50
_SIDE = "A version, a Git revision, a release folder, or draft."

Digest = Annotated[
    str | None, typer.Option(help="Fail unless the content digest is, or starts with, this.")
]


def publish(
    waive: Annotated[
        str | None,
        typer.Option(
            metavar="REASON",
            help="Pass rejected rows, shortfalls and unpiloted strata. The release records why.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Seal the draft as a version that never changes.

    \b
    Example:
      dvc repro && evalstrata publish
      evalstrata publish --waive "No pilot yet: for internal trials only"
    """
    from evalstrata.commands.publish import publish

    done = publish(Project.find(), waive)
    if as_json:
        print_json(asdict(done))
        return
    what = f"{done.name} {done.version}"
    say(f"Published {what}." if done.new else f"{what} is already published, with this content.")
    say(f"{done.folder}: {done.items:,} items, digest {done.digest}")
    for fact in done.waived:
        say(f"Waived: {fact}")
    say("\nTo share it:\n" + "\n".join(f"  {command}" for command in done.share))


def pull(
    repo: Annotated[str, typer.Argument(help="The dataset repository: a Git URL or a path.")],
    version: Annotated[str, typer.Argument(help="A published version.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The folder to make.  [default: VERSION]"),
    ] = None,
    rev: Annotated[str | None, typer.Option(help="The Git revision to look in.")] = None,
    remote: Annotated[str | None, typer.Option(help="The name of its DVC remote to use.")] = None,
    digest: Digest = None,
    as_json: JsonFlag = False,
) -> None:
    """Fetch a published version and verify it.

    \b
    Example:
      evalstrata pull git@example.org:team/my-eval.git 1.0.0 -o my-eval-1.0.0
    """
    from evalstrata.commands.pull import ERRATA, pull

    found, folder = pull(repo, version, out, rev=rev, remote=remote, digest=digest), out or version
    if as_json:
        print_json(asdict(found) | {"folder": str(folder)})
    else:
        say(f"Pulled and verified {found.name} {found.version}.")
        say(f"{folder}: {found.items:,} items, digest {found.digest}")
        place = shlex.quote(str(folder))
        say(f"Next: evalstrata export --release {place}, or score results on it with --release.")
    if found.errata != 0:
        warn(
            f"Corrections to {version} in the repository: {found.errata or 'unknown'}. To score "
            f"with them, fetch them (dvc get REPO {ERRATA}) and give --errata errata.yaml."
        )


def verify(
    path: Annotated[str, typer.Argument(help="A release folder, a version, or draft.")],
    digest: Digest = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a release offline, and name every changed, missing or added file and item.

    \b
    Example:
      evalstrata verify data/releases/1.0.0
    """
    from evalstrata.commands.versions import verify_version

    found = verify_version(None, path)
    if found.ok:
        found.require_digest(digest)
    if as_json:
        print_json({"ok": found.ok, **asdict(found)})
    elif found.ok:
        say(f"{found.name} {found.version} is intact: {found.items:,} items, digest {found.digest}")
    else:
        for problem in found.problems[:_PROBLEMS_SHOWN]:
            say(str(problem))
        if (more := len(found.problems) - _PROBLEMS_SHOWN) > 0:
            say(f"and {more:,} more, which --json lists")
    if not found.ok:
        warn(f"Error: {path} fails verification. Restore it with dvc checkout, or pull it again.")
        raise typer.Exit(1)


def diff(
    before: Annotated[
        str | None,
        typer.Argument(metavar="[A]", help=f"{_SIDE}  [default: B's parent, or else HEAD]"),
    ] = None,
    after: Annotated[
        str | None, typer.Argument(metavar="[B]", help=f"{_SIDE}  [default: draft]")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    as_json: JsonFlag = False,
    text: Annotated[
        bool, typer.Option("--text", help="Show item text and keys. Never paste that in public.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most rows in a table.")] = 50,
) -> None:
    """Show what changed from A to B, and whether scores stay comparable. Needs only manifests.

    \b
    Example:
      evalstrata diff 1.0.0 1.1.0
      evalstrata diff origin/main --markdown
    """
    from evalstrata.commands.diff import diff
    from evalstrata.commands.versions import project_here
    from evalstrata.release import diff_report

    if markdown and as_json:
        raise InputError("Choose one of --markdown and --json.")
    found = diff(project_here(), before, after, text=text)
    if as_json:
        print_json({"counts": found.items.counts(), **asdict(found)})
    elif markdown:
        say(diff_report.markdown(diff_report.sections(found, limit)))
    else:
        for number, section in enumerate(diff_report.sections(found, limit)):
            say("\n" * bool(number) + section.title)
            if section.rows:
                print_table(section.header, section.rows)
            if section.note:
                say(section.note)


COMMANDS: dict[str, Callable[..., None]] = {
    "diff": diff,
    "publish": publish,
    "pull": pull,
    "verify": verify,
}
