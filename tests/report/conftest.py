import shutil

import pytest

from evalstrata.stages.build import run_stage
from report.helpers import furnished
from support import Workspace


@pytest.fixture(scope="session")
def english(tmp_path_factory):
    return furnished(Workspace(tmp_path_factory.mktemp("english")))


@pytest.fixture
def copy(english, workspace):
    shutil.copytree(english.root, workspace.root, dirs_exist_ok=True)
    workspace.params = dict(english.params)
    return workspace


@pytest.fixture
def chinese(copy):
    run_stage(copy.set(report={"language": "zh"}).project, "report")
    return copy
