"""Checks on a file that a command is about to write."""

import contextlib
import os
from collections.abc import Iterator

from tfmemprof import _core
from tfmemprof.cli._exit import CommandError, ExitCode


def check_output(path: str, input_path: str) -> None:
    if os.path.isfile(path) and os.path.isfile(input_path) and os.path.samefile(path, input_path):
        raise CommandError(f"{path} is the input recording; choose another name with -o", ExitCode.USAGE)
    if os.path.isdir(path) or _core.is_capture(path) or (path.endswith(".xplane.pb") and os.path.exists(path)):
        raise CommandError(f"{path} is a folder or a recording; choose another name with -o", ExitCode.USAGE)


@contextlib.contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write {path}: {error.strerror or error}; choose another name with -o"
        raise CommandError(message, ExitCode.ERROR) from None
