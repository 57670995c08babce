import pytest

from release.helpers import copy_of, frozen, questions, rebuild, release
from support import Workspace


@pytest.fixture(scope="session")
def _drafted(tmp_path_factory):
    return frozen(Workspace(tmp_path_factory.mktemp("drafted")))


@pytest.fixture(scope="session")
def _ready(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("ready")).init().source("quiz", questions())
    rebuild(workspace).commit()
    return workspace


@pytest.fixture(scope="session")
def _published(_ready, tmp_path_factory):
    workspace = copy_of(_ready, tmp_path_factory.mktemp("published") / "set")
    release(workspace)
    return workspace


@pytest.fixture
def drafted(_drafted, tmp_path):
    """A built draft, with no Git or DVC."""
    return copy_of(_drafted, tmp_path / "set")


@pytest.fixture
def ready(_ready, tmp_path):
    """A committed repository whose draft is fresh."""
    return copy_of(_ready, tmp_path / "set")


@pytest.fixture
def published(_published, tmp_path):
    """A repository in which 1.0.0 is published and committed."""
    return copy_of(_published, tmp_path / "set")
