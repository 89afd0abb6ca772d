"""Runs TensorFlow's own profiler over a range of steps, and puts what it timed onto our clock."""

import collections
import functools
import itertools
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.profiler import profiler_v2

from tfmemprof import _core
from tfmemprof.formats import xplane
from tfmemprof.runtime import steps
from tfmemprof.runtime.wrapping import harmless, replace

_MARK = "tfmemprof clock"


def _remark(message: str) -> None:
    _core.warn(message)
    _core.set_property("warning", message)


class _Trace:
    def __init__(self, first: int, end: int) -> None:
        self._first, self._end = first, end
        self._begun: collections.Counter[Any] = collections.Counter()
        self._starts: list[int] = []
        self._marked_at = 0
        self._folder: str | None = None
        self._lock = threading.RLock()

    @harmless
    def note_step(self, counter: Any) -> None:
        """A step is a Keras training batch, or else whatever has begun most often."""
        with self._lock:
            if self._begun["train"] and counter != "train":
                return
            step = self._begun[counter]
            self._begun[counter] += 1
            if step == self._first and not self._starts:
                self._start()
            if self._folder is not None and step == self._first + len(self._starts):
                self.finish() if step == self._end else self._starts.append(time.time_ns())

    def _start(self) -> None:
        if profiler_v2._profiler is not None:
            self.finish("the program runs TensorFlow's profiler itself, so no steps were traced")
            return
        self._folder = tempfile.mkdtemp(prefix="tfmemprof-")
        tf.profiler.experimental.start(self._folder, tf.profiler.experimental.ProfilerOptions(python_tracer_level=0))
        # Versions differ in what a profile's times count from, so one event at a known time ties it to our clock.
        with tf.profiler.experimental.Trace(_MARK):
            self._marked_at = time.time_ns()

    def is_tracing(self) -> bool:
        return self._folder is not None

    @harmless
    def finish(self, remark: str = "") -> None:
        global _current
        with self._lock:
            _current = steps.listener = None
            folder, self._folder = self._folder, None
            if remark:
                _remark(remark)
            if folder is None:
                return
            try:
                self._starts.append(time.time_ns())
                tf.profiler.experimental.stop()
                self._merge(xplane.Profile(next(Path(folder).rglob("*.xplane.pb"))))
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _merge(self, profile: xplane.Profile) -> None:
        zero = round(_core.unix_seconds(0) * 1e9)
        spans = profile.spans(self._marked_at - profile.time_of(_MARK) - zero)
        spans = [span for span in spans if span[0] is not _core.SpanKind.STEP]
        for number, (start, end) in enumerate(itertools.pairwise(self._starts), self._first):
            spans.append(
                (_core.SpanKind.STEP, "", "steps", f"step {number}", "", max(start - zero, 0), max(end - start, 0))
            )
        _core.add_spans(spans)


_current: _Trace | None = None


@functools.cache
def _give_way() -> None:
    """Only one profiler can run, and the program's must not fail because of ours."""

    def make(start: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if _current is not None and _current.is_tracing() and profiler_v2._profiler is not None:
                _current.finish("the program started TensorFlow's profiler itself, so the trace ends early")
            return start(*args, **kwargs)

        return wrapper

    replace(profiler_v2, "start", make)


def trace(first: int, end: int) -> None:
    """From the start of step `first` to that of step `end`, counted from 0 and from now."""
    global _current
    finish_early()
    _give_way()
    steps.follow_loops()
    _current = _Trace(first, end)
    steps.listener = _current.note_step


def finish_early() -> None:
    """Ends a trace that is under way."""
    if _current is not None and _current.is_tracing():
        _current.finish()


def finish() -> None:
    if _current is not None:
        _current.finish("" if _current.is_tracing() else "the program ended before the steps that were to be traced")
