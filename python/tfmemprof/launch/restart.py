"""Executes a Python anew, before its program has begun, with what only the loader can give it."""

from __future__ import annotations

import os
import sys

from tfmemprof.launch import heap_library
from tfmemprof.launch.environment import PREFIX


def _find_lost_variables(settings: dict[str, str], original: dict[str, str]) -> dict[str, str]:
    """What a launcher has dropped, or has put a real driver in front of."""
    entries = (entry.partition("=") for entry in settings.get("NEEDS", "").splitlines())
    lost = {name: value for name, _, value in entries if name not in original}
    driver, libraries = settings.get("DRIVER"), original.get("LD_LIBRARY_PATH", "")
    if driver and not libraries.startswith(driver):
        lost["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [driver, libraries]))
    return lost


def with_libraries(settings: dict[str, str]) -> None:
    """Returns if it need not or cannot.

    Children do not inherit the heap library, since nobody knows what a shell will start, and a program that was built
    with a sanitizer refuses to run behind it.
    """
    try:
        # Not `os.environ`, to which Python has added on its way here.
        with open("/proc/self/environ", "rb") as file:
            entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
        original = {name: value for name, _, value in entries if name}
        # A program that embeds Python, or imports `site` itself, is well under way.
        if sys.flags.no_site or not os.path.samefile("/proc/self/exe", sys.executable):
            return
        added = _find_lost_variables(settings, original) | heap_library.additions(settings["HEAP_FOLDER"], original)
        if added:
            ours = {PREFIX + name: value for name, value in settings.items()}
            os.execve(sys.executable, sys.orig_argv, original | ours | added)
    except (OSError, ValueError):
        return
