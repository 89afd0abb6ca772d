"""The environment that makes a Python start recording. Imports next to nothing, as it comes before the script."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

PREFIX = "_TFMEMPROF_"
# The stand-in driver reads it, in any process of the job.
CARDS = "TFMEMPROF_SIMULATED_CARDS"
# Set in a dry run, to the value of RLIMIT_LOCKS inside its sandbox. The program sees it, and hands it down.
DRY_RUN = "TFMEMPROF_DRY_RUN"
# The settings that a process does not hand down.
OF_FIRST_PROCESS = ("PARENT", "PRELOAD")
DEFAULT_MAX_BYTES = 2**30
BOOTSTRAP = os.path.join(os.path.dirname(__file__), "bootstrap")


def put_first(name: str, ours: str, environment: Mapping[Any, Any]) -> dict[str, str]:
    """For a variable that is a list of paths."""
    theirs = os.fsdecode(environment.get(name, ""))
    return {} if ours in theirs else {name: os.pathsep.join(filter(None, [ours, theirs]))}


def additions(settings: Mapping[str, str], environment: Mapping[Any, Any]) -> dict[str, str]:
    """The bootstrap takes all of this out of `os.environ` again before the program starts."""
    return {PREFIX + name: value for name, value in settings.items()} | put_first("PYTHONPATH", BOOTSTRAP, environment)
