"""Calls that a reply could make endless run in a helper process, which can be stopped.

A signal would not do: it reaches only the main thread, and Windows has no timer for it.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

_LOCK = threading.Lock()
_HELPERS: dict[str, subprocess.Popen[bytes]] = {}


def within(seconds: float, function: str, *arguments: Any) -> Any:
    """Call `module:function` on JSON values. Gives None if it fails or runs out of time."""
    module, _, name = function.partition(":")
    with _LOCK:
        helper = _HELPERS[module] = _HELPERS.get(module) or _start(module)
        assert helper.stdin and helper.stdout
        timer = threading.Timer(seconds, helper.kill)
        timer.start()
        try:
            helper.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            helper.stdin.flush()
            return json.loads(helper.stdout.readline())
        except (ValueError, BrokenPipeError):
            _stop(helper)
            del _HELPERS[module]
            return None
        finally:
            timer.cancel()


def _start(module: str) -> subprocess.Popen[bytes]:
    # -P keeps the working directory, which holds users' files, off the import path.
    command = [sys.executable, "-P", "-m", __name__, module]
    helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(_stop, helper)
    # Its imports are not on the clock.
    if not (helper.stdout and helper.stdout.readline()):
        raise RuntimeError(f"The helper process could not import {module}.")
    return helper


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    with suppress(OSError, ValueError):
        helper.communicate()


def _serve(module_name: str) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    module, parent = import_module(module_name), os.getppid()
    threading.Thread(target=_leave_with, args=[parent], daemon=True).start()
    print(file=answers, flush=True)
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            result = getattr(module, name)(*arguments)
        except Exception:
            # Parsers of free text fail in ways of their own; each means "could not be read".
            result = None
        print(json.dumps(result), file=answers, flush=True)


def _leave_with(parent: int) -> None:
    """A killed parent cannot stop its helper, so the helper watches for that."""
    while os.getppid() == parent:
        threading.Event().wait(1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve(sys.argv[1])
