import doctest
import re
from importlib import import_module
from runpy import run_path

import pytest
from typer.main import get_command

import evalstrata
from evalstrata.cli import make_app
from support import REPO

PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/*.md"), *REPO.glob("examples/*/*.md")])


def test_generated_files_are_current():
    for path, text in run_path(str(REPO / "docs/generate.py"))["generated"]().items():
        assert (REPO / path).read_text("utf-8") == text, f"{path} is out of date. Run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readme_lists_every_page(readme):
    text = (REPO / readme).read_text("utf-8")
    assert [page.name for page in REPO.glob("docs/*.md") if f"docs/{page.name}" not in text] == []


def test_every_command_has_an_example():
    commands = [get_command(make_app())]
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        assert "Example" in command.help, command.name
    assert len(commands) > 15


@pytest.mark.parametrize("module", ["api.sample", "api.dedup", "api.items", "scoring.scorers"])
def test_docstring_examples_run(module):
    result = doctest.testmod(import_module(f"evalstrata.{module}"))
    assert (result.failed, result.attempted > 0) == (0, True)


def test_every_public_name_can_be_imported():
    assert all(getattr(evalstrata, name) for name in evalstrata.__all__)
