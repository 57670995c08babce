import pytest

from release.helpers import copy_of, release
from results.helpers import sums
from support import Workspace


@pytest.fixture(scope="session")
def _published_sums(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("sums")).init()
    levels = {"easy": 1, "medium": 3, "hard": None}
    workspace.set(difficulty={"signals": {"reasoning_steps": {"cap": 9}}, "levels": levels})
    release(workspace.source("quiz", sums()).set(sample={"size": "all"}))
    return workspace


@pytest.fixture
def quiz(_published_sums, tmp_path):
    """A repository with 60 items, published as 1.0.0."""
    return copy_of(_published_sums, tmp_path / "set")
