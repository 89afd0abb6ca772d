"""`MemoryWatchdog`."""

import logging
import threading
from collections.abc import Callable

from tfmemprof._api import checks, devices, levels
from tfmemprof.runtime import steps

_log = logging.getLogger("tfmemprof.tracker")
# How long a cleanup waits for the program to end a step, before it looks for a quiet moment itself.
_PATIENCE_SECONDS = 0.25


class Watchdog:
    def __init__(
        self, max_memory_mb: float, cleanup_threshold_mb: float, check_interval: float, clear: Callable[[], None]
    ) -> None:
        checks.positive("check_interval", check_interval)
        self.max_memory_mb = max_memory_mb
        self.cleanup_threshold_mb = cleanup_threshold_mb
        self.check_interval = check_interval
        self.active = False
        self.watchdog_thread: threading.Thread | None = None
        self.cleanup_callbacks: list[Callable[[], None]] = []
        self._clear = clear
        self._stopping = threading.Event()

    def add_cleanup_callback(self, callback: Callable[[], None]) -> None:
        self.cleanup_callbacks.append(callback)

    def force_cleanup(self) -> None:
        """Right now: clears Keras's session, collects garbage, and calls the callbacks."""
        for action in (self._clear, *self.cleanup_callbacks):
            try:
                action()
            except Exception:
                _log.exception("A step of the cleanup failed")

    def _watch(self, device: str, stopping: threading.Event) -> None:
        while not stopping.is_set():
            used = levels.current_mb(device)
            if used > min(self.max_memory_mb, self.cleanup_threshold_mb):
                level = logging.WARNING if used > self.max_memory_mb else logging.INFO
                _log.log(level, "%.0f MiB in use on %s; cleaning up after this step", used, device)
                steps.request(self.force_cleanup)
            while self.force_cleanup in steps.waiting and not stopping.wait(_PATIENCE_SECONDS):
                steps.end()
            stopping.wait(self.check_interval)
        steps.withdraw(self.force_cleanup)

    def start(self) -> None:
        if self.active:
            return
        steps.follow_loops()
        self.active = True
        self._stopping = threading.Event()
        arguments = (devices.resolve(None), self._stopping)
        self.watchdog_thread = threading.Thread(
            target=self._watch, args=arguments, name="tfmemprof-watchdog", daemon=True
        )
        self.watchdog_thread.start()

    def stop(self) -> None:
        self.active = False
        self._stopping.set()
        steps.withdraw(self.force_cleanup)
        # A callback may stop it, and then holds what the thread would wait for.
        if self.watchdog_thread is not None and not steps.is_at_work():
            self.watchdog_thread.join()
