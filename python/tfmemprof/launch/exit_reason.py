"""Stores the exception that ends the process, without replacing `sys.excepthook` or `sys.exit`."""

from __future__ import annotations

import sys

from tfmemprof import _core

_MAX_MESSAGE_LENGTH = 200

# Of the uncaught SystemExit. The exception itself is not kept: its traceback would keep the program's locals alive.
_exit_status: int | None = None
_exit_exception: tuple[str, str] | None = None


def _format_message(value: object) -> str:
    """The first line that is neither indented nor a heading, since TensorFlow puts a stack before its message."""
    try:
        lines = [line.rstrip() for line in str(value).splitlines() if line.strip()] or [""]
    except Exception:
        return ""
    message = next((line for line in lines if not line[:1].isspace() and not line.endswith(":")), lines[0]).strip()
    if message.startswith("{{function_node"):
        message = message.partition("}} ")[2]
    if len(message) > _MAX_MESSAGE_LENGTH:
        # At a space, since a truncated credential would no longer match its redaction pattern.
        message = message[:_MAX_MESSAGE_LENGTH].rpartition(" ")[0] + " ..."
    return message.encode(errors="backslashreplace").decode()


def _describe_exception(exception: BaseException) -> tuple[str, str]:
    return type(exception).__name__, _format_message(exception)


def _remember_system_exit(system_exit: SystemExit) -> None:
    global _exit_status, _exit_exception
    code: object = system_exit.code
    _exit_status = code % 256 if isinstance(code, int) else int(code is not None)
    if isinstance(code, str):
        _exit_exception = "SystemExit", _format_message(code)
    elif isinstance(code, BaseException):
        _exit_exception = _describe_exception(code)
    elif _exit_status and isinstance(system_exit.__context__, Exception):  # As in `except Exception: sys.exit(1)`.
        _exit_exception = _describe_exception(system_exit.__context__)


def _find_uncaught_exception() -> BaseException | None:
    """pytest and IPython also set `sys.last_value`, to exceptions that they caught below the outermost frame."""
    exception, traceback = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    if not isinstance(exception, BaseException) or hasattr(sys, "ps1"):
        return None
    is_uncaught = traceback.tb_frame.f_back is None if traceback else isinstance(exception, SyntaxError)
    return exception if is_uncaught else None


def install_exit_hook() -> None:
    _core.watch_system_exit(_remember_system_exit)


def record_exception() -> None:
    """Call at exit, before the recording stops."""
    uncaught = _find_uncaught_exception()
    if description := _exit_exception if uncaught is None else _describe_exception(uncaught):
        _core.set_property("exception_type", description[0])
        _core.set_property("exception_message", description[1])


def predict_returncode() -> int:
    """Call at exit. Negative for a signal: after an uncaught KeyboardInterrupt, Python kills itself with SIGINT."""
    if _exit_status is not None:
        return _exit_status
    uncaught = _find_uncaught_exception()
    return -2 if isinstance(uncaught, KeyboardInterrupt) else int(uncaught is not None)
