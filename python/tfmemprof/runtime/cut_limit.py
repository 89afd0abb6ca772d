"""When a step limit skips work or ends a job. It ends as one step too many begins, so that the last one is whole.

An explicit limit always does. Until its timeout, the default limit of `run --gpu` skips only repeated work.
"""

import collections
import contextlib
import enum
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Set
from pathlib import Path

from tfmemprof import _core
from tfmemprof._core import Uncertainty
from tfmemprof.runtime import callers, updates

_MOST_FITS = 5
# How long a lesser loop may go on past its steps, in case it only prepares for the real one.
_PATIENCE_SECONDS = 30.0


class Work(enum.IntEnum):
    """A loop of one of these may be the warm-up for a loop of a later one."""

    CALL = 0
    GRADIENT = 1
    UPDATE = 2


_SIGNS = {
    Work.GRADIENT: re.compile(rb"^[^#\n]*GradientTape\(", re.M),
    Work.UPDATE: re.compile(
        rb"^[^#\n]*(\.(fit|train|apply_gradients|minimize|train_on_batch)|(opt|optimizer)\w*\.apply|tuner\.search)\(",
        re.M,
    ),
}


def _is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def _work_in_source() -> Work:
    """The most that the script, and the modules that it has imported from beside it, have code for."""
    script = getattr(sys.modules["__main__"], "__file__", None) or ""
    folder = os.path.dirname(os.path.abspath(script)) + os.sep if script else os.getcwd() + os.sep
    # Past `getattr`, which would load a lazy module.
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    files = {file for module in modules if isinstance(file := vars(module).get("__file__"), str)}
    most = Work.CALL
    for file in files:
        if file == script or (file.startswith(folder) and file.endswith(".py") and not _is_installed(file)):
            with contextlib.suppress(OSError):
                source = Path(file).read_bytes()
                most = max([most, *(work for work, sign in _SIGNS.items() if sign.search(source))])
    return most


def _is_worker() -> bool:
    processes = sys.modules.get("multiprocessing.process")
    return processes is not None and processes.parent_process() is not None


class Limit:
    def __init__(self, steps: int, timeout: float | None, end_job: Callable[[], None]) -> None:
        """`timeout` is None for an explicit limit. It counts from the first step past the limit."""
        self.steps = steps
        self.timeout = timeout
        self._deadline: float | None = None
        self._exit_process = end_job
        self._fits = 0
        self._keras_calls = 0
        self._rounds = updates.Rounds()
        self._updating_thread = 0
        self._counts: collections.Counter[Hashable] = collections.Counter()
        self._overdue_since: dict[Hashable, float] = {}
        self._in_source: Work | None = None
        self._noted_in = 0

    def try_skip(self, uncertainty: Uncertainty | None) -> bool:
        """Returns whether to skip the work, and records that. `uncertainty` is None if it repeats simulated work."""
        if uncertainty is not None and self.timeout is not None:
            if self._deadline is None:
                self._deadline = time.monotonic() + self.timeout
            if time.monotonic() < self._deadline:
                return False
        if uncertainty is not None:
            _core.record_uncertainty(uncertainty)
        if self._noted_in != os.getpid():
            self._noted_in = os.getpid()
            _core.set_property("cut_to_steps", str(self.steps))
        return True

    def _end_job_if_due(self) -> None:
        if self.try_skip(Uncertainty.SKIPPED_PROGRAM):
            self._exit_process()

    @contextlib.contextmanager
    def within_keras(self) -> Iterator[None]:
        """Keras's own loops are cut by themselves, and nothing that they call ends the job."""
        self._keras_calls += 1
        try:
            yield
        finally:
            self._keras_calls -= 1

    def begin_fit(self) -> None:
        self._fits += 1
        self._overdue_since.clear()
        if self._fits > _MOST_FITS:
            self._end_job_if_due()

    def begin_update(self, optimizers: Set[updates.Optimizer]) -> None:
        if self._keras_calls == 0 and self._rounds.add(optimizers):
            self._updating_thread = threading.get_ident()
            self._overdue_since.clear()
            if self._rounds.count > self.steps:
                self._end_job_if_due()

    def begin(self, work: Work, name: str, caller: callers.Caller) -> None:
        """A loop is one line that begins the same work again and again."""
        loop = name, caller.file, caller.line
        if self._keras_calls > 0 or self._counts[loop] < self.steps:
            return
        # Seen from another thread, such as a loader's, the last step may still be under way.
        if self._rounds.count >= self.steps and threading.get_ident() == self._updating_thread:
            self._end_job_if_due()
        # An optimizer's updates are counted by themselves, and a worker that does not train feeds one that does.
        if work is Work.UPDATE or _is_worker():
            return
        # A library's loop, such as that over the tokens of `generate`, is a part of one call of the user's.
        may_prepare = _is_installed(caller.file) or work < self._expected()
        now = time.monotonic()
        if not may_prepare or now - self._overdue_since.setdefault(loop, now) > _PATIENCE_SECONDS:
            self._end_job_if_due()

    def count(self, name: str, caller: callers.Caller) -> None:
        if self._keras_calls == 0:
            self._counts[name, caller.file, caller.line] += 1

    def _expected(self) -> Work:
        if self._fits or self._rounds.count:
            return Work.UPDATE
        if self._in_source is None:
            self._in_source = _work_in_source()
        return self._in_source
