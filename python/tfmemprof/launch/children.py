"""Hands the settings down to the program's children, and tells a pool's end from a kill."""

from __future__ import annotations

import os
import sys

from tfmemprof import _core
from tfmemprof.launch import environment
from tfmemprof.runtime.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POOLS = ("multiprocessing.pool", "concurrent.futures.process")


def capture_of(process: int, settings: dict[str, str]) -> str:
    return f"{settings['CAPTURE'].removesuffix('.tfmem')}.child-{process}.tfmem"


def follow(settings: dict[str, str]) -> None:
    inherited = {name: value for name, value in settings.items() if name not in environment.OF_FIRST_PROCESS}
    # Past `os.environ`, so that the program sees its environment as ever.
    for name, value in environment.additions(inherited, os.environ).items():
        os.putenv(name, value)

    def follow_starts(subprocess: Any) -> None:
        import functools

        @functools.wraps(original := subprocess.Popen.__init__)
        def __init__(*args: Any, **kwargs: Any) -> None:
            if (given := kwargs.get("env")) is not None and all(isinstance(name, str) for name in given):
                kwargs["env"] = {**given, **environment.additions(inherited, given)}
            try:
                original(*args, **kwargs)
            except BaseException as error:
                # As `wrapping.hide_frame`, whose imports could shadow the program's modules.
                error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
                raise

        subprocess.Popen.__init__ = __init__

    def note_dismissal(worker: Any) -> None:
        is_by_pool = sys._getframe(3).f_globals.get("__name__") in _POOLS
        if is_by_pool and _core.is_capture(capture := capture_of(worker.pid, settings)) and worker.is_alive():
            try:
                _core.note_dismissal(capture)
            except _core.CaptureError:
                return  # It has only just begun.

    def follow_pools(_: Any) -> None:
        from tfmemprof.runtime.wrapping import before

        before(sys.modules["multiprocessing.process"].BaseProcess, "terminate", note_dismissal)

    when_imported("subprocess", follow_starts)
    for pool in _POOLS:
        when_imported(pool, follow_pools)
