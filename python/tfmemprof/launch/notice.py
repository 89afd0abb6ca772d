"""Keeps a job's settings where `discovery` looks for them, for as long as the job runs."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping

from tfmemprof.launch import discovery
from tfmemprof.launch.environment import OF_FIRST_PROCESS, PREFIX

_ATTEMPTS = 3


def _remove_abandoned(folder: str) -> None:
    import fcntl

    for entry in os.scandir(folder):
        with contextlib.suppress(OSError), open(entry.path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # An empty one is about to be locked.
            if file.read(1):
                os.remove(entry.path)


def _post(settings: bytes, stack: contextlib.ExitStack) -> str | None:
    import fcntl

    folder = discovery.folder()
    os.makedirs(folder, 0o700, exist_ok=True)
    if not discovery.is_private(folder):
        return None
    _remove_abandoned(folder)
    path = f"{folder}/{discovery.name_and_parent(os.getpid())[0]}"
    file = stack.enter_context(open(path, "wb", buffering=0))  # noqa: SIM115
    stack.callback(_withdraw, path)
    fcntl.flock(file, fcntl.LOCK_SH)
    file.write(settings)
    return path


def _withdraw(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)
        os.rmdir(os.path.dirname(path))


@contextlib.contextmanager
def posted(variables: Mapping[str, str]) -> Iterator[str | None]:
    """Yields the path. Without one, the variables still reach every Python whose launcher leaves them alone."""
    settings = {name: value for name, value in variables.items() if name.startswith(PREFIX)}
    kept = [f"{name}={value}" for name, value in settings.items() if name.removeprefix(PREFIX) not in OF_FIRST_PROCESS]
    path = None
    with contextlib.ExitStack() as stack:
        # Another `run` that ends may take the folder away.
        for _ in range(_ATTEMPTS if sys.platform == "linux" else 0):
            with contextlib.suppress(OSError):
                path = _post(os.fsencode("\0".join(kept)), stack)
                break
        yield path
