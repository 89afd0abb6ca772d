"""Runs in the job's own process: confines it, and then becomes the job."""

import json
import os
import resource
import signal
import sys
from typing import NamedTuple

from . import attributes, landlock, network, overlay

_CANNOT_START = 126
# Linux ignores this limit, and it is inherited exactly as the sandbox is. So its value tells a process of the dry run
# from one that only has its environment: see bootstrap/sitecustomize.py and src/simulator/sandbox_check.cpp.
RLIMIT_LOCKS = 10


class Plan(NamedTuple):
    scratch: str
    # Where the job is likely to write.
    named: list[str]
    # The value for RLIMIT_LOCKS.
    marker: int
    # What is really written, by its name in the job.
    real: dict[str, str]
    has_overlay: bool = False
    # To be preloaded, if any.
    library: str = ""
    # For a network namespace, or None for the host's network.
    host_addresses: list[str] | None = None
    # The seccomp program in hexadecimal, or empty, and the descriptor that leads to the NetworkGuard.
    network_filter: str = ""
    guard_channel: int = -1
    allows_network: bool = False


def _confine_files(plan: Plan) -> str:
    """Returns what may stop the job, or an empty string."""
    if not plan.has_overlay:
        landlock.allow_only([plan.scratch, *plan.real.values()])
        attributes.freeze()
        return ""
    # The guard tells the job's sockets from others by itself.
    hides_sockets = not plan.allows_network and not plan.network_filter
    flaw = overlay.enter(plan.scratch, plan.named, plan.real, plan.allows_network, hides_sockets)
    if plan.host_addresses is not None:
        network.enter_namespace(plan.host_addresses)
    if not landlock.obstacle():
        # Against the ways out of the view: inherited folders, and those of other processes in /proc.
        landlock.allow_only(["/"])
    return flaw


def probe_files() -> None:
    """Prints the flaw, or fails with the reason."""
    try:
        print(_confine_files(Plan(*json.loads(sys.argv[1]))), end="")
    except OSError as error:
        sys.exit(error.strerror)


def probe_guard() -> None:
    """Fails with the reason."""
    plan = Plan(*json.loads(sys.argv[1]))
    try:
        network.install_filter(bytes.fromhex(plan.network_filter), plan.guard_channel)
    except OSError as error:
        sys.exit(error.strerror)


def enter() -> None:
    with open(sys.argv[1]) as file:
        plan = Plan(*json.load(file))
    # Not `os.environ`, to which Python has added.
    with open("/proc/self/environ", "rb") as raw:
        environment = dict(entry.split(b"=", 1) for entry in raw.read().split(b"\0") if entry.find(b"=") > 0)
    if plan.library:
        environment[b"LD_PRELOAD"] = b":".join(
            filter(None, [environment.get(b"LD_PRELOAD"), os.fsencode(plan.library)])
        )
    try:
        _confine_files(plan)
        if plan.network_filter:
            network.install_filter(bytes.fromhex(plan.network_filter), plan.guard_channel)
        resource.setrlimit(RLIMIT_LOCKS, (plan.marker, plan.marker))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvpe(sys.argv[2], sys.argv[2:], environment)
    except OSError as error:
        print(f"tfmemprof: the dry run could not start {sys.argv[2]}: {error}", file=sys.stderr)
        sys.exit(_CANNOT_START)
