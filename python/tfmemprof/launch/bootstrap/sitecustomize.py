"""Starts the recording in a Python that `tfmemprof run` launches, or that its program does, then steps aside.

Because the interpreter itself runs the script, `__main__`, `sys.path` and tracebacks are as ever. A child may be any
Python 3 at all, so this file needs nothing else of ours, and no new syntax.
"""

import os
import sys


class _Unrecorded:
    """Leaves `run` a note when TensorFlow is imported. As a finder, it finds nothing."""

    def __init__(self, capture: str, reason: str) -> None:
        self._stem = capture[: -len(".tfmem")] if capture.endswith(".tfmem") else capture
        self._reason = reason

    def find_spec(self, name: str, *_args: object, **_kwargs: object) -> None:
        if name != "tensorflow":
            return
        try:
            with open(self._stem + ".child-" + str(os.getpid()) + ".note", "wb") as note:
                note.write(os.fsencode(sys.executable + " was not recorded: " + self._reason))
        except OSError:
            return


def _obstacle(settings: "dict[str, str]") -> str:
    if settings["PREFIX"] == sys.prefix:
        return ""
    # Without an import, since stormlog has a package of that name too.
    from importlib.util import find_spec

    spec = find_spec("tfmemprof")
    if not (spec and spec.origin and os.path.exists(os.path.dirname(spec.origin) + "/launch/discovery.py")):
        return "tfmemprof is not installed for it. Install it there, with that Python's pip"
    if __import__("tfmemprof").__version__ != settings["VERSION"]:
        return "it has another version of tfmemprof. Install " + settings["VERSION"] + " there"
    return ""


def _record(settings: "dict[str, str]") -> None:
    obstacle = _obstacle(settings)
    if obstacle:
        sys.meta_path.insert(0, _Unrecorded(settings["CAPTURE"], obstacle))
        return
    if "PRELOAD" not in settings:
        from tfmemprof.launch import restart

        restart.with_libraries(settings)
    from tfmemprof.launch import session

    session.start_under_run(settings)


def _exit_if_outside_sandbox() -> None:
    """A daemon may start a task with a dry run's environment, as under `srun`. See confinement/entrance.py."""
    marker = os.environ.get("TFMEMPROF_DRY_RUN")
    if marker is None:
        return
    rlimit_locks = 10
    limit = __import__("resource").getrlimit(rlimit_locks)[1]
    del sys.modules["resource"]  # The program may have a module of that name.
    if str(limit) != marker:
        os.write(
            2,
            b"tfmemprof: error: this process has a dry run's environment but is outside its sandbox, so it exits. "
            b"Put `tfmemprof run` inside the launcher that started it, or pass --allow-writes\n",
        )
        os._exit(126)


def _start() -> None:
    _exit_if_outside_sandbox()
    here = os.path.dirname(__file__)
    prefix = "_TFMEMPROF_"
    settings = {name[len(prefix) :]: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    # Another installation's tfmemprof.pth has put its own bootstrap before that of `run`.
    bootstraps = (here, settings.get("BOOTSTRAP"))
    sys.path[:] = [entry for entry in sys.path if entry not in bootstraps]
    for name, ours in (("PYTHONPATH", bootstraps), ("LD_PRELOAD", (settings.get("PRELOAD"),))):
        entries = os.environ.get(name, "").split(os.pathsep)
        theirs = [entry for entry in entries if entry not in ours]
        if not theirs:
            del os.environ[name]
        elif theirs != entries:
            os.environ[name] = os.pathsep.join(theirs)
    if "JOB" in settings:
        try:
            _record(settings)
        except Exception as error:
            if sys.stderr is not None:
                sys.stderr.write(
                    "tfmemprof: warning: recording could not start (" + str(error) + "); the program goes on\n"
                )

    # Give way to the one that we shadow. If there is none, `site` expects this very ImportError.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")


_start()
