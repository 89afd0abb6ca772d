"""How a Python finds the `run` above it, when a launcher has taken our variables out of its environment.

`run` keeps its settings in a file named after its own process. tfmemprof.pth calls `join` only while there is such a
file, and this comes before the script, so it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

from tfmemprof.launch.environment import BOOTSTRAP, DRY_RUN, PREFIX


def folder() -> str:
    """tfmemprof.pth has this name too. It cannot depend on a variable."""
    return f"/tmp/tfmemprof-runs-{os.getuid()}"


def is_private(path: str) -> bool:
    """Settings name a library to load, so nobody else may have put them there."""
    status = os.lstat(path)
    return status.st_uid == os.getuid() and status.st_mode & 0o170077 == 0o040000


def name_and_parent(process: int) -> tuple[str, int]:
    """With the time of its start, the name is not that of a later process with its id."""
    with open(f"/proc/{process}/stat", "rb") as file:
        fields = file.read().rpartition(b") ")[2].split()
    return f"{process}-{int(fields[19])}", int(fields[1])


def _settings_above() -> dict[str, str]:
    try:
        runs = os.listdir(folder()) if is_private(folder()) else []
        process = os.getppid()
        while runs and process > 0:
            name, process = name_and_parent(process)
            if name in runs:
                with open(f"{folder()}/{name}", "rb") as file:
                    entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
                return {name: value for name, _, value in entries if name}
    except (OSError, ValueError, IndexError):
        pass
    return {}


def join() -> None:
    """`site` goes on to import the bootstrap, as if PYTHONPATH had named it."""
    if BOOTSTRAP in sys.path or "tfmemprof.launch.session" in sys.modules:
        return
    if PREFIX + "JOB" not in os.environ:
        os.environ.update(_settings_above())
    if PREFIX + "JOB" in os.environ or DRY_RUN in os.environ:
        sys.path.insert(0, BOOTSTRAP)
