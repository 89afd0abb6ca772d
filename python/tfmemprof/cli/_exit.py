"""How commands end."""

import argparse
import functools
import importlib.util
import sys
from collections.abc import Callable

from tfmemprof import _core
from tfmemprof.formats.text import printable


class ExitCode:
    DONE = 0
    ERROR = 1
    USAGE = 2
    FINDINGS = 3
    ABOVE_LIMIT = 4
    BAD_INPUT = 5
    INTERRUPTED = 130


class CommandError(Exception):
    """Ends a command with one line that names the cause and the fix."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code

    def report(self) -> int:
        print(f"tfmemprof: error: {printable(_core.redact_text(str(self)))}", file=sys.stderr)
        return self.code


def reporting_errors(command: Callable[[argparse.Namespace], int]) -> Callable[[argparse.Namespace], int]:
    """For a command that programs call directly, and that must return its exit code to them."""

    @functools.wraps(command)
    def run(args: argparse.Namespace) -> int:
        try:
            return command(args)
        except CommandError as error:
            return error.report()

    return run


def require_tensorflow() -> None:
    if sys.modules.get("tensorflow") is None and importlib.util.find_spec("tensorflow") is None:
        message = f"TensorFlow is not installed for {sys.executable}; install it with `pip install tensorflow`"
        raise CommandError(message, ExitCode.USAGE)
