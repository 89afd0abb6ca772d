"""The capture of one process: under `tfmemprof run`, in a child of its program, or from `tfmemprof.record`."""

from __future__ import annotations

import atexit
import os
import sys

from tfmemprof import _core
from tfmemprof.launch import children, ending, environment, exit_reason, exit_status, heap_library
from tfmemprof.runtime.imports import when_imported

# Like `when_imported`, this is loaded before the script, whose modules it must not shadow.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# TFLite's runtime, which comes without TensorFlow.
_LITE_RUNTIMES = ("ai_edge_litert", "tflite_runtime")

path: str | None = None
_recording_process = 0
_max_bytes = environment.DEFAULT_MAX_BYTES
_cut_to_steps = 0
_step_timeout: float | None = None
_heap_obstacle = ""


def _is_attached() -> bool:
    return "tfmemprof.runtime.host" in sys.modules


def _stop() -> None:
    """Raises nothing: Python would print it among the program's output."""
    global _recording_process
    if _recording_process != os.getpid():
        return
    _recording_process = 0
    try:
        try:
            exit_reason.record_exception()
            if attach := sys.modules.get("tfmemprof.runtime.attach"):
                attach.catch_up()
            elif _is_attached():
                _core.update_holders()
            if tracing := sys.modules.get("tfmemprof.runtime.step_tracing"):
                tracing.finish()
        finally:
            _core.stop_recording()
    except BaseException as error:
        _core.warn(f"the last details may be missing from the capture ({error!a})")
    exit_status.note_python_ends()


def _begin(capture: str, properties: dict[str, str], *, creates: bool, replaces: bool = False) -> None:
    """Without `creates`, the capture is that of `run`, which will seal it."""
    global path, _recording_process
    if creates:
        exit_status.follow(_core.CaptureFile.create(capture, replace=replaces), _stop)
    _core.start_capture(capture, _max_bytes)
    path, _recording_process = capture, os.getpid()
    exit_reason.install_exit_hook()
    if _heap_obstacle:
        _core.keep_heap_sampler_out(_heap_obstacle)
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    for key, value in {"host": host, **properties}.items():
        _core.set_property(key, value)
    if cards := os.environ.get(environment.CARDS):
        _core.set_property("simulated_cards", cards)
    try:
        _core.set_property("directory", os.getcwd())
    except OSError:
        return  # It has been removed.


def _attach(traced_steps: str = "") -> None:
    try:
        from tfmemprof.runtime import host

        if has_tensorflow := "tensorflow" in sys.modules:
            from tfmemprof.runtime import attach

            attach.attach(stop_at_exit=False)
        else:
            host.attach()
        _core.start_heap_sampler()
        _core.start_heartbeat()
        if has_tensorflow and traced_steps:
            from tfmemprof.runtime import step_tracing

            step_tracing.trace(*map(int, traced_steps.split(":")))
        if has_tensorflow and _cut_to_steps:
            from tfmemprof.runtime import cut

            _core.set_property("step_limit", "explicit" if _step_timeout is None else "default")
            cut.start(_cut_to_steps, _step_timeout, ending.end_job)
    except Exception as error:
        _core.set_property("failure", f"could not attach to TensorFlow: {error!r}")
        _core.warn(f"could not attach to TensorFlow ({error!a}); the program goes on unrecorded")


def _when_runtime_is_imported(callback: Callable[[], None]) -> None:
    when_imported("tensorflow", lambda _: callback())
    for name in _LITE_RUNTIMES:
        when_imported(name, lambda _: None if "tensorflow" in sys.modules else callback())


def _begin_child(settings: dict[str, str]) -> None:
    is_fork = _is_attached()
    # A fork has its parent's properties.
    properties = {"worker": "", "peers": "", "command": _core.format_command(sys.argv), "parent": settings["JOB"]}
    properties |= {"forked": "1"} if is_fork else {}
    try:
        _begin(children.capture_of(os.getpid(), settings), _of_job(settings) | properties, creates=True, replaces=True)
    except Exception as error:
        _core.warn(f"a child process goes unrecorded ({error!a})")
        return
    _attach("" if is_fork else settings["TRACE_STEPS"])


def _of_job(settings: dict[str, str]) -> dict[str, str]:
    """A cluster's name may take the place of `job`, and `run` stays."""
    return {"job": settings["JOB"], "run": settings["JOB"], "run_command": settings["COMMAND"]}


def _follow_forks(settings: dict[str, str]) -> None:
    def after_fork() -> None:
        # A fork by `subprocess` is about to run another program.
        caller = sys._getframe().f_back
        if _is_attached() and not (caller and caller.f_globals.get("__name__") == "subprocess"):
            _begin_child(settings)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)


def start_under_run(settings: dict[str, str]) -> None:
    """A child gets its capture once it has TensorFlow."""
    global _max_bytes, _heap_obstacle, _cut_to_steps, _step_timeout
    if environment.DRY_RUN in os.environ:
        from tfmemprof.runtime import downloads, remote_files, trackers

        remote_files.refuse_writes()
        trackers.turn_off()
        downloads.install_hooks(settings.get("DOWNLOADS"))
    _max_bytes = int(settings["MAX_BYTES"])
    _heap_obstacle = "" if "PRELOAD" in settings else heap_library.obstacle(settings["HEAP_FOLDER"])
    # A shell hands the setting to each Python that it starts. Off Linux, a launcher may stand in between.
    if (parent := int(settings.get("PARENT", 0))) and (parent == os.getppid() or sys.platform != "linux"):
        _core.die_with_parent(parent)
        _begin(settings["CAPTURE"], _of_job(settings) | {"command": settings["COMMAND"]}, creates=False)
    if _cut_to_steps := int(settings["CUT_TO_STEPS"] or 0):
        _step_timeout = float(settings["STEP_TIMEOUT"]) if settings["STEP_TIMEOUT"] else None
        ending.prepare(_cut_to_steps, _stop)
    # Registered first, so it runs after the program's own handlers.
    atexit.register(_stop)
    _core.count_arenas()
    _when_runtime_is_imported(
        lambda: _attach(settings["TRACE_STEPS"]) if _recording_process == os.getpid() else _begin_child(settings),
    )
    children.follow(settings)
    _follow_forks(settings)


def start_here(capture: str, replaces: bool) -> None:
    properties = {"command": _core.format_command(sys.argv), "job": f"run {os.urandom(4).hex()}"}
    _begin(capture, properties, creates=True, replaces=replaces)
    atexit.register(_stop)
    _when_runtime_is_imported(_attach)


def is_recording() -> bool:
    return _recording_process == os.getpid()
