"""A progress bar for a long read, on a terminal only."""

import sys
import time

_PATIENCE_SECONDS = 0.7
_WIDTH = 30


class ProgressBar:
    """As it runs Python between segments, Ctrl-C stops a read too."""

    def __init__(self) -> None:
        self._start: float | None = None
        self._is_shown = False

    def __call__(self, done: int, total: int) -> None:
        self._start = self._start or time.monotonic()
        if done >= total:
            if self._is_shown:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._start, self._is_shown = None, False
        elif time.monotonic() - self._start > _PATIENCE_SECONDS and sys.stderr is not None and sys.stderr.isatty():
            self._is_shown = True
            bar = "#" * (_WIDTH * done // total)
            print(f"\rReading [{bar:{_WIDTH}}] {done / total:.0%}", end="", file=sys.stderr, flush=True)
