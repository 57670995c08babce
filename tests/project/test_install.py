"""The README's commands, with the package installed outside the checkout."""

import os
import shutil
import sys
import sysconfig
import venv

import pytest

from doc_commands import code_blocks
from support import REPO, Workspace, run

QUESTIONS = "question,answer\nWhat is 6 times 7?,42\n九加八等于几？,17\n"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The package as it stands, committed or not."""
    root = tmp_path_factory.mktemp("repository")
    shutil.copytree(REPO / "pipeline", root / "pipeline")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPO / name, root)
    run("git", "init", cwd=root)
    Workspace(root).commit()
    return root


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_two_commands_make_a_release(origin, repository, tmp_path):
    package = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "-o", tmp_path, cwd=repository)
        [package] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        package,
        cwd=tmp_path,
    )
    # Only the libraries are borrowed. Their folder's link to the checkout is not followed.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    (tmp_path / "questions.csv").write_text(QUESTIONS, "utf-8")
    env = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    [script] = (block for block in code_blocks(REPO / "README.md") if "evalstrata init" in block)
    run("bash", "-euc", script, cwd=tmp_path, env=env)

    made = Workspace(tmp_path / "my-eval")
    assert (made.root / ".evalstrata/code").resolve().is_relative_to(packages.resolve())
    assert {item["answer"] for item in made.rows("freeze")} == {"42", "17"}
    assert (packages / "evalstrata/py.typed").is_file()
