"""Has the kernel refuse every write outside a few places, to this process and all that it starts."""

import contextlib
import fcntl
import glob
import os
import stat
import struct
from collections.abc import Iterable, Iterator

from . import kernel

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
# Write and truncate. Before version 3, anything could be truncated.
_CHANGE_FILE = 1 << 1 | 1 << 14
# Also remove, make each kind of file, and move between folders.
_CHANGE_FOLDER = _CHANGE_FILE | sum(1 << bit for bit in range(4, 14))


def obstacle() -> str:
    """Why it cannot protect the files here. Empty if it can."""
    try:
        version = kernel.syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError as error:
        return f"Landlock is not available ({error.strerror})"
    return "" if version >= 3 else f"Landlock has version {version}, and 3 (Linux 6.2) is needed"


def _streams() -> Iterator[str]:
    """What holds no data, and the files that we were given to write to, which `/dev/stdout` opens anew."""
    yield "/proc"
    yield "/dev/pts"
    # Accelerators also have devices in directories, such as /dev/dri and /dev/infiniband.
    for path in glob.glob("/dev/*") + glob.glob("/dev/*/*"):
        with contextlib.suppress(OSError):
            if stat.S_ISCHR(os.lstat(path).st_mode):
                yield path
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if fcntl.fcntl(int(number), fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
                yield f"/proc/self/fd/{number}"


def allow_only(places: Iterable[str]) -> None:
    rules = [(path, _CHANGE_FILE) for path in _streams()]
    rules += [(path, _CHANGE_FOLDER if os.path.isdir(path) else _CHANGE_FILE) for path in places]
    ruleset = kernel.syscall(_CREATE_RULESET, struct.pack("Q", _CHANGE_FOLDER), 8, 0)
    for path, rights in rules:
        # A pipe takes no rule, and needs none.
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, place := os.open(path, os.O_PATH))
            kernel.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    kernel.forgo_privileges()
    kernel.syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
