"""Runs a job whose results are invalid so that it changes no file but our captures, and reaches no server."""

import contextlib
import dataclasses
import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

from tfmemprof import _core
from tfmemprof.launch import download_caches
from tfmemprof.launch.environment import DRY_RUN, PREFIX
from tfmemprof.launch.isolation import Isolation, IsolationError, build_bare_command
from tfmemprof.runtime import trackers

_STUB_OF_ROOT = "/.//.//."
_MAX_MARKER = 0x74666D70
_PR_SET_CHILD_SUBREAPER = 36
# Libraries would retry for minutes.
_OFFLINE_ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "GCS_RETRY_CONFIG_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "NO_GCE_CHECK": "true",
}


def _list_named_directories(command: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Those that the job is told about, and may well write to."""
    words = [*(word.rpartition("=")[2] for word in command[1:]), *environment.values()]
    directories = {os.getcwd(), "/tmp", "/var/tmp"}
    for path in (os.path.realpath(word) for word in words if "/" in word and os.pathsep not in word):
        while not os.path.isdir(path):
            path = os.path.dirname(path)
        if path != "/":
            directories.add(path)
    return sorted(directories)


def _replace_descriptor_paths(value: str, scratch_directory: str) -> str:
    """A confined job may not look at our descriptors, by which `heap_library.reachable` names a directory."""

    def link(match: re.Match[str]) -> str:
        with contextlib.suppress(FileExistsError):
            os.symlink(os.readlink(match[0]), f"{scratch_directory}/descriptor-{match[1]}")
        return f"{scratch_directory}/descriptor-{match[1]}"

    return re.sub(rf"/proc/{os.getpid()}/fd/(\d+)", link, value)


@contextlib.contextmanager
def create_scratch_directory(capture: str = "") -> Iterator[str]:
    """It is removed even if this process is killed. First the job's captures are moved beside `capture`."""
    if sys.platform != "linux":
        raise IsolationError.for_files("that needs Linux")
    from tfmemprof.launch.confinement import scratch

    try:
        directory, lock = scratch.create()
    except OSError as error:
        raise IsolationError.for_files(f"no scratch directory can be created ({error}); set TMPDIR") from None
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, lock)
        try:
            cleanup_process = subprocess.Popen(
                build_bare_command("scratch", "clear_after_launcher_exit", directory, capture),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(cleanup_process)
            stack.callback(cleanup_process.kill)
            yield directory
        finally:
            try:
                scratch.clear(directory, capture)
            except OSError as error:
                _core.warn(f"a capture could not be moved out of the dry run ({error!a})")


def remove_with_scratch_directory(scratch_directory: str, path: str) -> None:
    from tfmemprof.launch.confinement import scratch

    scratch.register_leftover(scratch_directory, path)


@dataclasses.dataclass
class Launch:
    """Start `command` with `environment`, without closing inheritable descriptors. That process becomes the job."""

    command: list[str]
    environment: dict[str, str]
    # Final once the job's context has ended. Also true where a blocked network access would go unnoticed.
    may_have_blocked: bool = False


@contextlib.contextmanager
def _run_guard(launch: Launch) -> Iterator[int]:
    """Yields the job's end of the channel to the guard."""
    from tfmemprof.launch.confinement import kernel

    # The guard reads addresses from the job's memory. Yama allows that only to an ancestor, so adopt the orphans.
    with contextlib.suppress(OSError):
        kernel.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    guard_end, job_end = socket.socketpair()
    with guard_end, job_end:
        guard = _core.NetworkGuard(guard_end.fileno())
        try:
            yield job_end.fileno()
        finally:
            guard_end.shutdown(socket.SHUT_RDWR)
            launch.may_have_blocked |= guard.join()


def _expose_capture(launch: Launch, capture: str, scratch_directory: str, has_overlay: bool) -> dict[str, str]:
    """The capture's directory stays closed, so it gets a second name in an open one. Returns `Plan.real`."""
    from tfmemprof.launch.confinement import scratch

    original, alias = f"{scratch_directory}/original", scratch.get_capture_alias(scratch_directory, capture)
    os.mknod(original) if has_overlay else os.symlink(capture, original)
    os.symlink(original, alias)
    launch.environment[PREFIX + "CAPTURE"] = alias
    return {original: capture}


def _link_redirect_library(library: str, scratch_directory: str, has_overlay: bool) -> str:
    """It finds its view beside itself, as src/redirect/view.h says. Under an overlay it only renames directories."""
    if not os.path.exists(library):
        return ""
    if not has_overlay:
        os.symlink(_STUB_OF_ROOT, f"{scratch_directory}/files")
        os.mknod(f"{scratch_directory}/view-lock")
    os.symlink(library, link := f"{scratch_directory}/redirect.so")
    return link


@contextlib.contextmanager
def isolate(launch: Launch, isolation: Isolation, scratch_directory: str, capture: str) -> Iterator[None]:
    """Changes `launch` so that it starts inside the sandbox. The existing file `capture` is really written."""
    import resource

    from tfmemprof.launch import mechanisms
    from tfmemprof.launch.confinement import entrance

    hard_limit = resource.getrlimit(entrance.RLIMIT_LOCKS)[1]
    marker = hard_limit - 1 if 0 < hard_limit <= _MAX_MARKER else _MAX_MARKER
    plan = entrance.Plan(scratch_directory, _list_named_directories(launch.command, launch.environment), marker, {})
    variables = {name: _replace_descriptor_paths(text, scratch_directory) for name, text in launch.environment.items()}
    launch.environment = trackers.build_environment(variables, scratch_directory) | {DRY_RUN: str(marker)}
    with contextlib.ExitStack() as stack:
        if isolation is Isolation.FILES:
            plan = mechanisms.choose_mechanisms(plan._replace(allows_network=True))
            os.mkdir(downloads := f"{scratch_directory}/downloads")
            stack.callback(download_caches.add_downloads, downloads, variables)
            launch.environment[PREFIX + "DOWNLOADS"] = downloads
        else:
            channel, program = stack.enter_context(_run_guard(launch)), _core.build_network_filter().hex()
            plan = mechanisms.choose_mechanisms(plan._replace(network_filter=program, guard_channel=channel))
            os.set_inheritable(channel, bool(plan.network_filter))
            launch.may_have_blocked = not plan.network_filter
            launch.environment |= _OFFLINE_ENVIRONMENT
        plan = plan._replace(
            real=_expose_capture(launch, capture, scratch_directory, plan.has_overlay),
            library=_link_redirect_library(mechanisms.REDIRECT_LIBRARY, scratch_directory, plan.has_overlay),
        )
        with open(plan_path := f"{scratch_directory}/plan.json", "w") as file:
            json.dump(plan, file)
        launch.command = build_bare_command("entrance", "enter", plan_path, *launch.command)
        yield


def require_isolation(isolation: Isolation) -> None:
    """Raises IsolationError where `isolate` would."""
    launch = Launch([sys.executable], dict(os.environ))
    with create_scratch_directory() as directory, isolate(launch, isolation, directory, os.devnull):
        pass


def substitute_files(command: list[str], contents: Mapping[str, bytes], transfer_path: str) -> list[str]:
    """A command for `isolate` that sees `contents` in place of the user's files. `transfer_path` is a new file."""
    with open(transfer_path, "w") as file:
        json.dump({path: content.hex() for path, content in contents.items()}, file)
    return build_bare_command("patching", "patch_and_start", transfer_path, *command)
