"""Writes a file whole or not at all."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Makes the parent directories. An old file stays until the new one is complete, and passes on its permissions."""
    if os.path.exists(path) and not os.path.isfile(path):
        # Such as /dev/stdout or a pipe, which must not be replaced.
        with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.part{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            with contextlib.suppress(OSError):  # `target` may not exist.
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: str | os.PathLike[str], data: Any) -> None:
    with replacing(path) as stream:
        json.dump(data, stream, indent=2, allow_nan=False)
        stream.write("\n")
