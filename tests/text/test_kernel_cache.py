import os
import shutil
import sys
from pathlib import Path

import pytest

import evalstrata
from support import run

SCRIPT = """
from evalstrata.text import scanner, tokens
print(tokens.count_tokens(["a b"])[0], len(scanner.scan_into.stats.cache_hits), scanner.__file__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_a_read_only_install_compiles_once(tmp_path):
    package = tmp_path / "site/evalstrata"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(evalstrata.__file__).parent, package, ignore=ignore)
    # Permissions do not stop root, but a file in the folder's place does.
    (package / "text/__pycache__").touch()
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    printed = [run(sys.executable, "-c", SCRIPT, cwd=tmp_path, env=env).stdout for _ in range(2)]

    assert printed == [f"2 {hits} {package / 'text/scanner.py'}\n" for hits in (0, 1)]
