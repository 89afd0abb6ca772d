"""Makes the capture that `run` was told to write."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator

from tfmemprof import _core
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.cli._program import Program
from tfmemprof.formats import families, names
from tfmemprof.formats.text import printable
from tfmemprof.launch import aftermath
from tfmemprof.runtime import identity


def _path(output: str, name: str) -> str:
    try:
        return names.capture_path(output, name)
    except OSError as error:
        raise CommandError(f"cannot make {output}: {error.strerror}; choose another with -o", ExitCode.ERROR) from None


def _create(path: str, program: Program, force: bool) -> _core.CaptureFile:
    if os.path.exists(path) and any(os.path.exists(own) and os.path.samefile(path, own) for own in program.files):
        raise CommandError(f"{path} is the script itself; choose another name with -o", ExitCode.USAGE)
    if os.path.isfile(path) and not force:
        raise CommandError(f"{path} exists; pass --force to replace it, or choose another name with -o", ExitCode.ERROR)
    try:
        capture = _core.CaptureFile.create(path, replace=force)
    except _core.CaptureError as error:
        raise CommandError(f"{error} with -o", ExitCode.ERROR) from None
    if force:
        with contextlib.suppress(OSError):
            aftermath.remove_earlier_children(path)
    return capture


@contextlib.contextmanager
def _one_at_a_time(folder: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, ImportError):
            import fcntl

            stack.callback(os.close, lock := os.open(folder or ".", os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_another_ranks(path: str, rank: identity.Identity) -> bool:
    if not _core.is_capture(path):
        return False
    if _core.is_being_written(path):
        return True
    try:
        theirs = _core.summarize(path)
    except _core.CaptureError:
        return False
    return theirs.job == rank.job and theirs.worker != rank.worker


def _create_with_default_name(program: Program) -> tuple[str, _core.CaptureFile]:
    """In the working directory, or in a new private temporary directory if that cannot be written."""
    try:
        path = _path("", program.name)
        return path, _create(path, program, force=False)
    except CommandError as error:
        try:
            path = _path(tempfile.mkdtemp(prefix="tfmemprof-capture-"), program.name)
        except OSError:
            raise error from None
    capture = _create(path, program, force=False)
    if sys.stderr is not None:
        message = f"tfmemprof: the working directory cannot be written, so the capture is {printable(path)}\n"
        with contextlib.suppress(OSError):
            os.write(2, message.encode())
    return path, capture


def create(output: str, program: Program, force: bool) -> tuple[str, _core.CaptureFile]:
    """Of ranks that are given one name, the first gets it."""
    if not output:
        return _create_with_default_name(program)
    path, rank = _path(output, program.name), identity.of_environment()
    if rank is None or len(rank.peers) < 2:
        return path, _create(path, program, force)
    with _one_at_a_time(os.path.dirname(path)):
        if _is_another_ranks(path, rank):
            path = f"{families.stem_of(path)}.rank-{rank.worker.removeprefix('rank:').replace(':', '-')}.tfmem"
        return path, _create(path, program, force)
