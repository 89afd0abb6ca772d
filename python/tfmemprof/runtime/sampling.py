"""The fallback for a TensorFlow that we cannot hook: its own counters where it has them, else RSS."""

import atexit

import psutil

from tfmemprof import _core
from tfmemprof.runtime import eager_context, locks
from tfmemprof.runtime.hidden_thread import HiddenThread
from tfmemprof.runtime.wrapping import harmless

_INTERVAL_SECONDS = 0.02

_lock = locks.fork_safe()
is_running = False
_met: set[str] = set()
_peaks: dict[str, int] = {}
_started_late = False  # Then the first peak that we read is older than the recording.


@harmless
def take_sample() -> None:
    with _lock:
        for device in eager_context.devices():
            if device.startswith("/CPU") and device != "/CPU:0":
                continue  # They all share one allocator.
            info = eager_context.memory_info(device)
            if info is None:
                if device == "/CPU:0":
                    _core.record_sample("process RSS", device, psutil.Process().memory_info().rss)
                continue
            # A peak that has moved was reached since the last sample.
            if info["peak"] > _peaks.get(device, info["peak"] if _started_late else 0):
                _core.record_sample("get_memory_info", device, info["peak"])
            _peaks[device] = info["peak"]
            _core.record_sample("get_memory_info", device, info["current"])


def catch_up(device: str) -> None:
    """Before a figure is read: takes a sample, or has the probe meet an allocator that was idle since it attached."""
    if is_running:
        take_sample()
    elif device not in _met and eager_context.is_started():
        _met.add(device)
        eager_context.memory_info(device)


def _tick() -> bool:
    take_sample()
    return True


def _stop(thread: HiddenThread) -> None:
    if thread.stop():
        take_sample()


def start() -> None:
    """Later calls do nothing."""
    global is_running, _started_late
    with _lock:
        if is_running:
            return
        is_running = True
        _started_late = eager_context.is_started()
        atexit.register(_stop, HiddenThread(_tick, _INTERVAL_SECONDS))
        take_sample()
