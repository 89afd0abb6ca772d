"""Chooses how a dry run is isolated on this system, by trying each mechanism in a process of its own."""

import ipaddress
import json
import os
import socket
import subprocess

import psutil

from tfmemprof import _core
from tfmemprof.launch.confinement import landlock
from tfmemprof.launch.confinement.entrance import Plan
from tfmemprof.launch.isolation import IsolationError, build_bare_command

REDIRECT_LIBRARY = os.path.join(os.path.dirname(_core.__file__), "libtfmemprof_redirect.so")


def _probe(function: str, plan: Plan) -> tuple[str, str]:
    """Returns why the probe failed, and what may stop a job although it passed. Either may be empty."""
    done = subprocess.run(
        build_bare_command("entrance", function, json.dumps(plan)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        pass_fds=[plan.guard_channel] if plan.network_filter else [],
    )
    failure = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
    return failure if done.returncode else "", done.stdout


def _list_host_addresses() -> list[str]:
    entries = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    addresses = (ipaddress.ip_address(e.address) for e in entries if e.family in (socket.AF_INET, socket.AF_INET6))
    return [str(address) for address in addresses if not address.is_loopback and not address.is_link_local]


def _find_redirect_failure(plan: Plan) -> str:
    if reason := landlock.obstacle():
        return reason
    if not os.path.exists(REDIRECT_LIBRARY):
        return "this build cannot redirect writes"
    failure, _ = _probe("probe_files", plan)
    return failure and f"Landlock or seccomp was refused ({failure})"


def choose_mechanisms(plan: Plan) -> Plan:
    """Completes `plan`, or raises IsolationError."""
    guard_failure = ""
    if not plan.allows_network:
        guard_failure = _probe("probe_guard", plan)[0] if plan.network_filter else f"none for {os.uname().machine}"
        plan = plan._replace(network_filter="") if guard_failure else plan

    overlay = plan._replace(has_overlay=True, host_addresses=None if plan.allows_network else _list_host_addresses())
    overlay_failure, flaw = _probe("probe_files", overlay)
    if namespace_failure := overlay.host_addresses is not None and overlay_failure:
        overlay = overlay._replace(host_addresses=None)
        overlay_failure, flaw = _probe("probe_files", overlay)
    # The redirect has no namespace, so it needs the guard.
    redirect_failure = _find_redirect_failure(plan) if overlay_failure or flaw else ""
    if overlay_failure and redirect_failure:
        raise IsolationError.for_files(f"an overlay is not allowed ({overlay_failure}), and {redirect_failure}")
    if guard_failure and namespace_failure:
        raise IsolationError.for_network(
            f"a network namespace is not allowed ({namespace_failure}), "
            f"and seccomp user notification is not available ({guard_failure})"
        )
    if overlay_failure or (flaw and not redirect_failure and not guard_failure):
        return plan
    if flaw:
        _core.warn(f"{flaw}, so some of the job's writes may fail; your files are safe")
    return overlay
