"""Lets Ctrl-C and SIGTERM end a wait, so that what was sampled is still saved."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator


class Stop:
    def __init__(self) -> None:
        self.is_requested = False

    def wait(self, seconds: float) -> bool:
        """True if a stop was requested."""
        end = time.monotonic() + seconds
        while not self.is_requested and (left := end - time.monotonic()) > 0:
            try:
                time.sleep(min(left, 0.05))
            except KeyboardInterrupt:
                self.is_requested = True
        return self.is_requested


@contextlib.contextmanager
def signals_as_stop() -> Iterator[Stop]:
    """Until the block ends, so that a second signal cannot cut the saving short."""
    stop = Stop()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: setattr(stop, "is_requested", True)) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
