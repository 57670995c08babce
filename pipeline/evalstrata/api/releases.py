"""Loading, checking and comparing releases from Python."""

from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from evalstrata.commands import diff as diffs
from evalstrata.commands.pull import pull
from evalstrata.commands.result_sets import corrected_keys
from evalstrata.commands.versions import project_here, verify_version, version_folder
from evalstrata.release.diff import Diff
from evalstrata.release.store import Release, open_release
from evalstrata.release.verify import Verification

_ATTRS = ("name", "version", "digest", "levels", "canary", "scoring", "protocol")


def load(
    repo: str | PathLike[str],
    version: str | None = None,
    *,
    rev: str | None = None,
    remote: str | None = None,
    digest: str | None = None,
) -> pd.DataFrame:
    """Fetch a published version, verify it, and return its items, one a row.

    `repo` is a dataset repository's Git URL or path; with no `version`, it is a release folder.
    `rev` is the Git revision to look in, `remote` names a DVC remote, and `digest` pins the
    content. `level` is an ordered category, and `attrs` has the digest, scoring and protocol.

    Example:
        items = evalstrata.load("git@example.org:team/my-eval.git", "1.0.0")
        hard = items[items.level == "hard"]
    """
    if version is None:
        folder = Path(repo) if Path(repo).is_dir() else version_folder(None, fspath(repo))
        found = verify(folder)
        found.require_intact("Pull it again.")
        found.require_digest(digest)
        return _frame(open_release(folder))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary) / "release"
        pull(fspath(repo), version, folder, rev=rev, remote=remote, digest=digest)
        return _frame(open_release(folder))


def verify(path: str | PathLike[str]) -> Verification:
    """Check a release folder offline. The result is false if anything changed.

    Example:
        for problem in evalstrata.verify("my-eval-1.0.0").problems:
            print(problem.kind, problem.file, problem.item)
    """
    return verify_version(None, fspath(path))


def diff(
    before: str | PathLike[str], after: str | PathLike[str] = "draft", *, text: bool = False
) -> Diff:
    """Compare two release folders or, inside a dataset repository, versions or Git revisions.

    Only manifests are read, unless `text` asks for the items' changed values.

    Example:
        changes = evalstrata.diff("my-eval-1.0.0", "my-eval-1.1.0")
        changes.items.rekeyed, changes.comparable.verdict
    """
    return diffs.diff(project_here(), fspath(before), fspath(after), text=text)


def _frame(release: Release) -> pd.DataFrame:
    items = release.items
    frame = items.to_pandas(maps_as_pydicts="strict")
    for field in items.schema:
        if pa.types.is_list(field.type):
            frame[field.name] = pd.Series(items[field.name].to_pylist(), dtype=object)
    frame["level"] = pd.Categorical(frame["level"], release.levels, ordered=True)
    frame.attrs = {key: release.manifest[key] for key in _ATTRS}
    # With these, the frame scores results as the folder does.
    frame.attrs["verdicts"] = release.scoring.prefer
    frame.attrs["corrected"] = items["id"].filter(corrected_keys(release)).to_pylist()
    return frame
