"""The directory on disk that takes a dry run's writes, and its removal, however the dry run ends."""

import contextlib
import fcntl
import glob
import os
import re
import shutil
import signal
import sys
import tempfile

from .mounts import Mounts

_PREFIX = "tfmemprof-dry-run-"


def _parent() -> str:
    wished = [os.environ.get("TMPDIR"), "/tmp", "/var/tmp", os.path.expanduser("~/.cache"), os.path.expanduser("~")]
    folders = [os.path.realpath(folder) for folder in wished if folder and os.access(folder, os.W_OK)]
    mounts = Mounts()
    return min(
        # The loader and the overlay's options would split its name.
        (folder for folder in folders if not re.search(r"[\s:,\\]", folder)),
        key=lambda folder: mounts.kind_at(folder) in ("tmpfs", "ramfs"),
        default="/tmp",
    )


def _remove(folder: str) -> None:
    # An overlay leaves folders that nobody may enter, and so may the job.
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: str) -> None:
    """For when the cleanup process was killed too."""
    for lock in glob.glob(f"{glob.escape(parent)}/{_PREFIX}*/kept"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            folder = os.path.dirname(lock)
            stack.callback(os.close, held := os.open(folder, os.O_RDONLY | os.O_NOFOLLOW))
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # On a shared disk, another machine's lock may not show.
            if os.fstat(held).st_uid == os.geteuid() and os.readlink(f"{folder}/host") == os.uname().nodename:
                _remove(folder)


def create() -> tuple[str, int]:
    """The folder, and a descriptor that marks it as in use."""
    _remove_abandoned(parent := _parent())
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
    lock = os.open(folder, os.O_RDONLY)
    with contextlib.suppress(OSError):  # Without locks, nobody takes it for abandoned either.
        fcntl.flock(lock, fcntl.LOCK_SH)
    os.symlink(os.uname().nodename, f"{folder}/host")
    os.mkdir(f"{folder}/kept")
    return folder, lock


def get_capture_alias(directory: str, capture: str) -> str:
    """The job's name for `capture`. What it puts beside that, or in its place, goes to the real directory."""
    return f"{directory}/kept/{os.path.basename(capture)}"


def register_leftover(directory: str, path: str) -> None:
    """Has `clear` also remove the file `path`, and its directory if that is then empty."""
    os.symlink(path, f"{directory}/leftover")


def clear(directory: str, capture: str) -> None:
    try:
        if capture:
            for path in [*glob.glob(f"{glob.escape(directory)}/kept/*.child-*"), get_capture_alias(directory, capture)]:
                _deliver(path, os.path.dirname(capture))
    finally:
        with contextlib.suppress(OSError):
            os.remove(leftover := os.readlink(f"{directory}/leftover"))
            os.rmdir(os.path.dirname(leftover))
        _remove(directory)


def _deliver(made: str, destination: str) -> None:
    if os.path.isfile(made) and not os.path.islink(made):
        path = os.path.join(destination, os.path.basename(made))
        # A new file, as after any folding, even where it must be copied.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        shutil.move(made, path)


def clear_after_launcher_exit() -> None:
    """Waits for the end of standard input, which comes if `run` is killed."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    directory, capture = sys.argv[1:]
    sys.stdin.buffer.read()
    clear(directory, capture)
    _remove(directory)  # What the dying job wrote meanwhile.
