"""What a job is started with, by `run` and by `advise`."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfmemprof import __version__, _core
from tfmemprof.launch import dry_run, environment, heap_library, notice, simulated_gpu
from tfmemprof.launch.isolation import Isolation


class Recorded(NamedTuple):
    """How the job is to be recorded."""

    capture: str
    job: str
    cut_to_steps: int = 0
    samples_heap: bool = True
    max_bytes: int = environment.DEFAULT_MAX_BYTES
    traced_steps: str = ""
    # Set for the default limit of `run --gpu`: the seconds for which work past it may still run.
    step_timeout: float | None = None


def new_name() -> str:
    return f"run {os.urandom(4).hex()}"


def command_line(arguments: Sequence[str]) -> str:
    return _core.format_command(arguments)


def variables(arguments: Sequence[str], how: Recorded, *, starts_python: bool) -> dict[str, str]:
    """The job's whole environment."""
    heap = heap_library.reachable(os.path.dirname(_core.__file__)) if how.samples_heap else ""
    settings = {
        "BOOTSTRAP": environment.BOOTSTRAP,
        "CAPTURE": os.path.abspath(how.capture),
        "COMMAND": command_line(arguments),
        "CUT_TO_STEPS": str(how.cut_to_steps or ""),
        "HEAP_FOLDER": heap,
        "JOB": how.job,
        "MAX_BYTES": str(how.max_bytes),
        "PARENT": str(os.getpid()),
        "PREFIX": sys.prefix,
        "STEP_TIMEOUT": "" if how.step_timeout is None else str(how.step_timeout),
        "TRACE_STEPS": how.traced_steps,
        "VERSION": __version__,
    }
    preload = heap_library.additions(heap, os.environ) if starts_python else {}
    return {**os.environ, **environment.additions(settings, os.environ), **preload}


def _needs(variables: dict[str, str]) -> dict[str, str]:
    """What a dry run added, for a Python whose launcher drops it."""
    ours = (environment.PREFIX, "PYTHONPATH", "LD_")
    added = [
        f"{name}={value}"
        for name, value in variables.items()
        if not name.startswith(ours) and os.environ.get(name) != value
    ]
    driver = variables["LD_LIBRARY_PATH"].partition(os.pathsep)[0] if environment.CARDS in variables else ""
    return {environment.PREFIX + "NEEDS": "\n".join(added), environment.PREFIX + "DRIVER": driver}


@contextlib.contextmanager
def prepare_launch(
    command: list[str], variables: dict[str, str], capture: str, isolation: Isolation
) -> Iterator[dry_run.Launch]:
    """Seal the capture after the context has ended: only then has it reached its path."""
    launch, capture = dry_run.Launch(command, variables), os.path.abspath(capture)
    is_simulated, scratch_directory = environment.CARDS in variables, None
    with contextlib.ExitStack() as stack:
        if is_simulated or isolation is not Isolation.NONE:
            scratch_directory = stack.enter_context(dry_run.create_scratch_directory(capture))
            if is_simulated:
                launch.environment = simulated_gpu.install_driver(variables, scratch_directory)
            if isolation is not Isolation.NONE:
                stack.enter_context(dry_run.isolate(launch, isolation, scratch_directory, capture))
        launch.environment = launch.environment | _needs(launch.environment)
        notice_path = stack.enter_context(notice.posted(launch.environment))
        if scratch_directory and notice_path:
            dry_run.remove_with_scratch_directory(scratch_directory, notice_path)
        yield launch
