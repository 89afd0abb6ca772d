"""Who has called into TensorFlow or Keras, and by which of their functions."""

import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

FRAMEWORK_PACKAGES = frozenset(("tensorflow", "keras", "tf_keras"))


class Caller(NamedTuple):
    file: str
    line: int
    # The name of the function that it called.
    callee: str

    def place(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"


def iterate_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_wrapper(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("tfmemprof.runtime.")


def find() -> Caller:
    """The innermost frame outside TensorFlow, Keras and our wrappers."""
    frame, callee = sys._getframe(1), ""
    while frame.f_back is not None:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in FRAMEWORK_PACKAGES:
            if not module.endswith("traceback_utils"):
                callee = frame.f_code.co_name
        elif not is_wrapper(frame):
            break
        frame = frame.f_back
    return Caller(frame.f_code.co_filename, frame.f_lineno, callee)
