"""Running a command in a process of its own that dies, or finds the disk full, part of the way."""

import multiprocessing
import os
import resource
import signal
import sys
from itertools import count

from evalstrata.core.errors import InputError

FINISHED, REFUSED = 0, 3
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.link")

PROCESSES = multiprocessing.get_context("forkserver")
_COMMANDS = [f"evalstrata.commands.{name}" for name in ("publish", "compact", "errata")]
PROCESSES.set_forkserver_preload([*_COMMANDS, "evalstrata.cli", "dvc.api", "scipy.special"])


def start(command, *arguments, fault=None, step=0, under=""):
    """Start `command`. The fault strikes just before its `step`th change to a path `under`."""
    process = PROCESSES.Process(target=_run, args=(command, arguments, fault, step, str(under)))
    process.start()
    return process


def outcome(process):
    process.join()
    return process.exitcode


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    # Pytest captures output in files, whereas a terminal would still take it.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    # From here on files can be opened, emptied and renamed, but no byte can be written.
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


def _run(command, arguments, fault, step, under):
    steps = count()

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        counted = (writes or event in _CHANGES) and any(
            str(path).startswith(under) for path in details[:2]
        )
        if counted and next(steps) == step:
            fault()

    if fault:
        sys.addaudithook(watch)
    try:
        command(*arguments)
    except (InputError, OSError):
        os._exit(REFUSED)
    # A run that the fault never reached ends the search.
    os._exit(FINISHED if not fault or next(steps) <= step else REFUSED)
