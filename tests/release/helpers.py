"""Small sets to freeze and publish."""

import json
import shutil
from contextlib import chdir, contextmanager

from dvc.repo import Repo

from evalstrata.commands.publish import publish
from evalstrata.stages import params
from support import Workspace

WAIVER = "No pilot in this test"
THINGS = "apples boats candles drums easels flags globes hats inks jars kites lamps"
STEPS = (1, 4, 9)


def questions(count=12):
    """Made-up items at every level, in two languages, with and without options."""
    items = []
    for n, thing in enumerate(THINGS.split()[:count]):
        item = {
            "id": f"q{n:02}",
            "prompt": f"How many {thing} remain of {n + 20} once {n} are lent?",
            "answer": "20",
            "task_type": "math",
            "difficulty_signals": {"reasoning_steps": STEPS[n % 3], "hard_constraints": n % 3 * 2},
        }
        if n % 4 == 3:
            item |= {"prompt": f"{thing} 属于第{n}类物品中的哪一种？", "task_type": "常识"}
            item |= {"choices": [f"工具{n}", f"玩具{n}", f"食物{n}"], "answer": "B"}
        items.append(item)
    return items


def frozen(workspace, items=None):
    return workspace.source("quiz", items or questions()).build("freeze")


def next_version(workspace, version, items=None):
    parent = workspace.params["release"]["version"]
    workspace.set(release={"version": version, "parent": parent, "reason": f"After {parent}."})
    return workspace.source("quiz", items) if items else workspace


@contextmanager
def dvc(workspace):
    with chdir(workspace.root), Repo() as repo:
        yield repo


def rebuild(workspace):
    """What `dvc repro freeze` leaves, without a process for each stage."""
    params.run(workspace.project)
    workspace.build("freeze")
    with dvc(workspace) as repo:
        repo.commit("freeze", with_deps=True, force=True, relink=False)
    return workspace


def release(workspace):
    """Build, publish and commit."""
    rebuild(workspace).run("git", "add", "-A")
    done = publish(workspace.project, WAIVER)
    workspace.commit(f"Publish {done.version}")
    return done


def copy_of(workspace, root):
    shutil.copytree(workspace.root, root, symlinks=True)
    copy = Workspace(root)
    copy.params = json.loads(json.dumps(workspace.params))
    return copy


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def overwrite(path, data):
    """Replace a file, though it is read-only."""
    path.unlink()
    path.write_bytes(data)
