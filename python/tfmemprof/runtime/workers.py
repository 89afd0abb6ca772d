"""Notes the lines that start threads and processes, and when a thread ends. The heartbeat sees a process end."""

import atexit
import functools
import os
import threading
import types
from collections.abc import Callable
from typing import Any

from tfmemprof import _core
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import after, harmless, hide_frame, optional, replace

# By the identity of each running thread. A reference would keep it, and what it holds, alive.
_groups: dict[int, int] = {}


def _function_name(thread: Any) -> str:
    """Reads no attribute of the program's objects, since that could run its code."""
    function: Any = type(thread).run
    if function is threading.Thread.run:
        function = thread._target
    while type(function) in (functools.partial, types.MethodType):
        function = function.func if type(function) is functools.partial else function.__func__
    return function.__code__.co_name if type(function) is types.FunctionType else "run"


@harmless
@optional
def _note_start(thread: Any) -> bool:
    if thread._started.is_set() or thread._name.startswith("tfmemprof-"):
        return False
    _groups[id(thread)] = _core.note_thread_start(_function_name(thread))
    return True


def _note_end(_: None, thread: threading.Thread) -> None:
    if (group := _groups.pop(id(thread), None)) is not None:
        _core.note_thread_end(group)


def _noting_start(original: Any) -> Callable[..., Any]:
    # Beforehand, because the thread may have ended by the time that `start` returns.
    def start(self: threading.Thread, *args: Any, **kwargs: Any) -> Any:
        is_noted = _note_start(self)
        try:
            return original(self, *args, **kwargs)
        except Exception as error:
            if is_noted:
                _note_end(None, self)
            hide_frame(error)
            raise

    return start


def _note_process(_: None, process: Any, *_args: Any, **_kwargs: Any) -> None:
    _core.note_process_start(process.pid)


def _note_fork(child: int) -> None:
    if child:
        _core.note_process_start(child)


# The libraries end at exit what the program left running. Handlers run last to first, so these run just before theirs.


def _follow_multiprocessing(_: Any) -> None:
    def before_clean_up() -> None:
        _groups.clear()
        _core.note_clean_up_at_exit()

    atexit.register(harmless(before_clean_up))


@optional
def _follow_thread_pools(module: Any) -> None:
    def before_clean_up() -> None:
        for thread in list(module._threads_queues):
            _groups.pop(id(thread), None)

    _at_main_threads_end(before_clean_up)


@optional
def _follow_process_pools(module: Any) -> None:
    def before_clean_up() -> None:
        if any(manager.is_alive() for manager in list(module._threads_wakeups)):
            _core.note_clean_up_at_exit()

    _at_main_threads_end(before_clean_up)


def _at_main_threads_end(handler: Callable[[], None]) -> None:
    if threading.main_thread().is_alive():
        threading._register_atexit(harmless(optional(handler)))  # type: ignore[attr-defined]


@harmless
def follow() -> None:
    after(threading.Thread, "_bootstrap_inner", _note_end)
    replace(threading.Thread, "start", _noting_start)
    if hasattr(os, "fork"):
        after(os, "fork", _note_fork)
        os.register_at_fork(after_in_child=_groups.clear)
    when_imported("subprocess", lambda module: after(module.Popen, "_execute_child", _note_process))
    when_imported("multiprocessing.process", lambda module: after(module.BaseProcess, "start", _note_process))
    when_imported("multiprocessing.util", _follow_multiprocessing)
    when_imported("concurrent.futures.thread", _follow_thread_pools)
    when_imported("concurrent.futures.process", _follow_process_pools)
