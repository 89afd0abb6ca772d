"""`tfmemprof run`."""

import argparse
import contextlib
import mmap
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from tfmemprof import _core
from tfmemprof.cli import _capture, _cards, _program, _run_report, _uploads
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.formats import families, sizes
from tfmemprof.formats.text import printable
from tfmemprof.integrations.uploads.upload import Destination
from tfmemprof.launch import aftermath, dry_run, environment, job, simulated_gpu
from tfmemprof.launch.isolation import Isolation, IsolationError
from tfmemprof.launch.supervisor import Supervisor, exit_like, supervising

_DEFAULT_STEPS = 3
_DEFAULT_TIMEOUT_SECONDS = 120.0


def _step_range(words: str) -> str:
    first, _, end = words.partition(":")
    if not (first.isdecimal() and end.isdecimal() and int(first) < int(end)):
        raise argparse.ArgumentTypeError(f"{words!r} is no range of steps; write it as 10:15")
    return words


def _step_count(words: str) -> int | str:
    if words == "all":
        return words
    if not (words.isdecimal() and int(words) > 0):
        raise argparse.ArgumentTypeError(f"{words!r} is no number of steps; give 1 or more, or `all`")
    return int(words)


def _parse_seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if (seconds := float(text)) >= 0:
            return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds; give 0 or more")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run a program unchanged, record its memory and name what to change",
        usage=f"tfmemprof run [-o FILE] [--force] [OPTIONS] {_program.USAGE}",
        allow_abbrev=False,
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the capture, or a folder/ for it (default: a new name each time)"
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    parser.add_argument(
        "--no-heap", action="store_true", help="do not sample the heap: growth outside tensors then has no line"
    )
    parser.add_argument(
        "--steps", type=_step_count, default=None, metavar="N", help="a dry run of N steps of each loop, or `all`"
    )
    parser.add_argument(
        "--gpu",
        type=_cards.cards,
        metavar="CARD[,CARD...]",
        help="a dry run on simulated GPUs, such as t4, a100-40gb or 12GiB, that says whether the job fits",
    )
    parser.add_argument(
        "--timeout",
        type=_parse_seconds,
        metavar="SECONDS",
        help=f"with --gpu, the time for steps that may differ from the first (default: {_DEFAULT_TIMEOUT_SECONDS:.0f})",
    )
    parser.add_argument(
        "--trace-steps", type=_step_range, metavar="A:B", help="time ops and tf.data from step A up to step B"
    )
    parser.add_argument(
        "--max-size",
        type=sizes.size_from("8MiB"),
        default=environment.DEFAULT_MAX_BYTES,
        metavar="SIZE",
        help="fold old events to keep the capture under this (default: 1GiB)",
    )
    _uploads.add_arguments(parser)
    _program.add_arguments(parser)
    parser.set_defaults(handler=_run)


def _say(message: str) -> None:
    """Past Python's buffer, whose failure at exit would change our exit status."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            os.write(2, f"tfmemprof: {printable(message)}\n".encode())


def _seal(capture: _core.CaptureFile, path: str, returncode: int, oom_kills: int) -> bool:
    """Returns whether there is anything to report."""
    try:
        capture.seal(returncode, oom_kills)
    except _core.CaptureError as error:
        _say(f"no summary: {error}")
        return False
    except Exception as error:
        _say(f"warning: the exit status could not be stored in {path} ({error})")
    return True


def _report(supervisor: Supervisor, path: str, settle: Callable[[], None], destinations: list[Destination]) -> None:
    """Raises nothing: the job's exit status matters more than its summary."""

    def give_up(cause: str) -> None:
        _say(f"warning: the summary failed ({cause}); the job is not affected, and its capture is {path}")

    def report() -> None:
        try:
            settle()
            if sys.stderr is not None:
                _run_report.report(path, destinations)
                sys.stderr.flush()
        except Exception as error:
            give_up(repr(error))

    try:
        if returncode := supervisor.run_apart(report):
            give_up(signal.strsignal(-returncode) or "" if returncode < 0 else f"exit status {returncode}")
    except (OSError, MemoryError, KeyboardInterrupt) as error:
        give_up(repr(error))


def _has_fitted(supervisor: Supervisor, path: str) -> bool:
    with mmap.mmap(-1, 1) as answer:

        def judge() -> None:
            simulation = families.summarize(path).simulation
            answer[0] = bool(simulation and simulation.fits)

        supervisor.run_apart(judge)
        return bool(answer[0])


def _run(args: argparse.Namespace) -> int:
    program = _program.program_of(args)
    has_default_limit = bool(args.gpu) and args.steps is None
    if args.timeout is not None and not has_default_limit:
        raise CommandError("--timeout applies only with --gpu and without --steps", ExitCode.USAGE)
    is_dry_run = args.gpu or args.steps not in (None, "all")
    isolation = _program.get_isolation(args) if is_dry_run else Isolation.NONE
    try:
        simulation = simulated_gpu.settings(args.gpu, os.environ) if args.gpu else {}
        if isolation is not Isolation.NONE and args.force:
            dry_run.require_isolation(isolation)  # Before the old capture goes.
    except (simulated_gpu.CannotSimulate, IsolationError) as error:
        raise CommandError(str(error), ExitCode.USAGE) from None
    destinations = _uploads.destinations(args)
    path, capture = _capture.create(args.output or "", program, args.force)

    steps = args.steps or (_DEFAULT_STEPS if args.gpu else "all")
    how = job.Recorded(
        path,
        job.new_name(),
        0 if steps == "all" else int(steps),
        not args.no_heap,
        args.max_size,
        args.trace_steps or "",
        (_DEFAULT_TIMEOUT_SECONDS if args.timeout is None else args.timeout) if has_default_limit else None,
    )
    command = [*program.python, *program.arguments]
    oom_kills = _core.oom_kill_count()
    with supervising(command) as supervisor:
        variables = job.variables(program.arguments, how, starts_python=bool(program.python)) | simulation
        try:
            with job.prepare_launch(command, variables, path, isolation) as launch:
                returncode = supervisor.run_job(launch.command, launch.environment)
        except IsolationError as error:
            os.remove(path)
            raise CommandError(str(error), ExitCode.USAGE) from None
        except OSError as error:
            os.remove(path)
            raise _program.cannot_start(program, error) from None
        oom_kills = max(_core.oom_kill_count() - oom_kills, 0)
        if _seal(capture, path, returncode, oom_kills):
            words = job.command_line(program.arguments)
            _report(
                supervisor, path, lambda: aftermath.settle(path, how.job, words, returncode, oom_kills), destinations
            )
        if returncode != 0 and launch.may_have_blocked:
            _say("the dry run had no network access; if the job failed for that reason, pass --allow-network")
        if args.gpu and returncode == 0 and not _has_fitted(supervisor, path):
            return ExitCode.ABOVE_LIMIT
    return exit_like(returncode)
