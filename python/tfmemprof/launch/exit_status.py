"""Stores how the process ends in a capture that no `run` will seal."""

from __future__ import annotations

import os
import sys

from tfmemprof import _core
from tfmemprof.launch import exit_reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_is_following = False
_has_on_exit = True  # Whether the C library reports the exit status.


def follow(capture: _core.CaptureFile, stop: Callable[[], None]) -> None:
    """Takes the capture over. `stop` ends the recording where `os._exit` skips the handlers of `atexit`."""
    global _is_following, _has_on_exit
    _has_on_exit = _core.seal_at_exit(capture)
    if _is_following:
        return
    _is_following, builtin_exit = True, sys.modules[os.name]._exit
    original_exit = _core.copy_builtin(builtin_exit)

    def _exit(status: int) -> Any:
        if isinstance(status, int):
            stop()
            _core.seal_own_capture(status % 256)
        original_exit(status)

    _core.redirect_builtin(builtin_exit, _exit)


def note_python_ends() -> None:
    """For the endings of which the C library will say nothing. Where it does speak, its word replaces this one."""
    if (returncode := exit_reason.predict_returncode()) < 0 or not _has_on_exit:
        _core.seal_own_capture(returncode)
