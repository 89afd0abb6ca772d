"""Runs work between two steps of the program, never within one."""

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from tfmemprof import _core
from tfmemprof.runtime import collector, locks
from tfmemprof.runtime.wrapping import harmless, replace

# Hooks look here first, so that they cost next to nothing while it is empty.
waiting: list[Callable[[], None]] = []
# Told of each beginning of a Keras batch, a scope, a tape or a call of a `tf.function`.
listener: Callable[[Any], None] | None = None
_working = locks.fork_safe()
_at_work = False


def _is_in_library(frame: FrameType | None) -> bool:
    while frame is not None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] in ("tensorflow", "keras", "tf_keras"):
            return True
        frame = frame.f_back
    return False


def _is_within_step() -> bool:
    if _core.is_scope_or_tape_open():
        return True
    # Before 3.11.9, a collection within `_current_frames` can deadlock the interpreter.
    with collector.paused():
        frames = sys._current_frames()
    return any(map(_is_in_library, frames.values()))


def end(*, certainly: bool = False) -> None:
    """Runs what is waiting, if no step is under way on any thread. `certainly` says that a batch has just ended."""
    global _at_work
    with _working:
        if _at_work or not waiting or (not certainly and _is_within_step()):
            return
        _at_work = True
        try:
            for work in list(waiting):
                work()
                withdraw(work)
        finally:
            _at_work = False


def begin() -> None:
    """Holds a step back until work on another thread is done."""
    with _working:
        pass


def is_at_work() -> bool:
    return _at_work


def request(work: Callable[[], None]) -> None:
    if work not in waiting:
        waiting.append(work)


def withdraw(work: Callable[[], None]) -> None:
    with _working:
        if work in waiting:
            waiting.remove(work)


@functools.cache
@harmless
def follow_loops() -> None:
    """In a loop of the user's own, a step begins with a tape or is the call of a `tf.function`."""
    import tensorflow as tf
    from tensorflow.python.eager.polymorphic_function.polymorphic_function import Function

    def make(original: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if waiting and tf.executing_eagerly():
                end()
            if listener is not None and tf.executing_eagerly() and not _is_in_library(sys._getframe(1)):
                listener(id(args[0]) if isinstance(args[0], Function) else "tape")
            return original(*args, **kwargs)

        return wrapper

    replace(tf.GradientTape, "__enter__", make)
    replace(Function, "__call__", make)
