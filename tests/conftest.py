import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import SHARED, Workspace

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, which commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

os.environ.update(
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    DVC_NO_ANALYTICS="1",
    # DVC skips its update check under this name.
    DVC_TEST="true",
    GIT_AUTHOR_NAME="test",
    GIT_AUTHOR_EMAIL="test@example.invalid",
    GIT_COMMITTER_NAME="test",
    GIT_COMMITTER_EMAIL="test@example.invalid",
)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("public test files are not in ../shared")
    return SHARED


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "set")
