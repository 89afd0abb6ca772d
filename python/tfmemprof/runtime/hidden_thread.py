"""A periodic background thread that `threading` does not list, so a program can still wait for its own threads."""

import _thread
import os
import threading
from collections.abc import Callable


class HiddenThread:
    """Calls `tick` until it returns False, with `interval_seconds` between calls. Like a daemon, it delays no exit."""

    def __init__(self, tick: Callable[[], bool], interval_seconds: float) -> None:
        self._stop_requested, self._stopped = threading.Event(), threading.Event()
        self._process_id = os.getpid()
        _thread.start_new_thread(self._run, (tick, interval_seconds))

    def _run(self, tick: Callable[[], bool], interval_seconds: float) -> None:
        try:
            while self._call_unlisted(tick) and not self._stop_requested.wait(interval_seconds):
                pass
        finally:
            self._stopped.set()

    @staticmethod
    def _call_unlisted(tick: Callable[[], bool]) -> bool:
        try:
            return tick()
        finally:
            # `current_thread()`, which `logging` calls, lists an unknown thread as a _DummyThread. A finalizer of the
            # program's may log on this thread.
            if _thread.get_ident() in threading._active:  # type: ignore[attr-defined]
                with threading._active_limbo_lock:  # type: ignore[attr-defined]
                    threading._active.pop(_thread.get_ident(), None)  # type: ignore[attr-defined]

    def stop(self) -> bool:
        """Waits for a running tick. Returns False in a forked child, where the thread does not exist."""
        if os.getpid() != self._process_id:
            return False
        self._stop_requested.set()
        return self._stopped.wait()
