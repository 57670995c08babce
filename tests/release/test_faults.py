import signal

import pytest

from evalstrata.commands.publish import publish
from evalstrata.commands.pull import pull
from evalstrata.core.errors import InputError
from evalstrata.release.verify import verify_release
from release.faults import FINISHED, REFUSED, fill_disk, kill, outcome, start
from release.helpers import WAIVER, contents, copy_of, dvc, questions, rebuild

ENDINGS = {kill: -signal.SIGKILL, fill_disk: REFUSED}


def assert_whole(workspace):
    project = workspace.project
    record = (project.release_manifests / "1.0.0.json").read_bytes()
    assert verify_release(project.releases / "1.0.0", record).ok
    with dvc(workspace) as repo:
        targets = ["freeze", f"{project.releases}/1.0.0.dvc"]
        assert repo.status(targets, with_deps=True) == {}


def assert_none_or_whole(workspace):
    folder = workspace.project.releases / "1.0.0"
    if folder.exists():
        assert verify_release(folder).ok
    else:
        assert not list(workspace.root.glob("data/**/1.0.0.*"))


def survives(workspace, fault, step, under=""):
    """Publish with a fault, and then again without. False if there is no such step."""
    place = workspace.root / under
    ended = outcome(start(publish, workspace.project, WAIVER, fault=fault, step=step, under=place))
    assert ended in (FINISHED, ENDINGS[fault]), step
    assert_none_or_whole(workspace)

    publish(workspace.project, WAIVER)
    assert_whole(workspace)
    assert not list(workspace.project.releases.glob(".*/"))
    return ended != FINISHED


@pytest.mark.parametrize(
    ("fault", "under", "step"),
    [
        (kill, "data/releases", 5),
        (kill, "data/releases/1.0.0.dvc", 0),
        (kill, "data/manifests", 1),
        (kill, "dvc.lock", 0),
        (fill_disk, "", 0),
        (fill_disk, ".dvc/cache", 5),
        (fill_disk, "data/releases/1.0.0", 0),
        (fill_disk, "data/manifests/releases/1.0.0.json", 0),
    ],
)
def test_publish_leaves_no_release_or_a_whole_one(ready, fault, under, step):
    assert survives(ready, fault, step, under)


@pytest.mark.live
@pytest.mark.parametrize("fault", ENDINGS)
def test_publish_survives_a_fault_before_each_of_its_writes(ready, tmp_path, fault):
    step = 0
    while survives(copy_of(ready, tmp_path / str(step)), fault, step):
        step += 1
    assert step > 50


def test_a_cut_off_version_is_finished_rather_than_replaced(ready):
    publish(ready.project, WAIVER)
    sealed = contents(ready.project.releases)
    (ready.project.releases / "1.0.0.dvc").unlink()
    (ready.project.release_manifests / "1.0.0.json").unlink()
    rebuild(ready.source("quiz", questions(6)))

    with pytest.raises(InputError, match=r"1\.0\.0 is published, and this build differs"):
        publish(ready.project, WAIVER)
    assert contents(ready.project.releases) == sealed


def test_publishes_at_once_make_one_release(ready):
    processes = [start(publish, ready.project, f"Waiver {n}") for n in range(3)]

    assert list(map(outcome, processes)) == [FINISHED] * 3
    assert_whole(ready)


@pytest.mark.parametrize("step", [4, 17])
@pytest.mark.parametrize("fault", ENDINGS)
def test_pull_leaves_no_folder_or_a_whole_one(published, tmp_path, fault, step):
    out = tmp_path / "pulled" / "release"
    arguments = str(published.root), "1.0.0", out

    assert (
        outcome(start(pull, *arguments, fault=fault, step=step, under=out.parent)) == ENDINGS[fault]
    )
    assert not out.exists() or verify_release(out).ok
    assert pull(*arguments).ok


def test_pulls_at_once_make_one_folder(published, tmp_path):
    out = tmp_path / "pulled" / "release"
    processes = [start(pull, str(published.root), "1.0.0", out) for _ in range(3)]

    assert list(map(outcome, processes)) == [FINISHED] * 3
    assert list(out.parent.iterdir()) == [out]
    assert verify_release(out).ok
