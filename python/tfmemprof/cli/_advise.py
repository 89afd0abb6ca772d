"""`tfmemprof advise`."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from tfmemprof import _core, patches
from tfmemprof.cli import _cards, _program
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.cli._rehearsals import BATCH_MARK, Rehearsals
from tfmemprof.formats import sizes
from tfmemprof.formats.json_data import members, print_json
from tfmemprof.launch import dry_run, simulated_gpu
from tfmemprof.launch.isolation import IsolationError
from tfmemprof.patches import diff
from tfmemprof.report.advice import print_advice
from tfmemprof.report.table import Page


def _batch(words: str) -> int:
    if not (words.isdecimal() and 0 < int(words) < 2**22):
        raise argparse.ArgumentTypeError(f"{words!r} is no batch size; give 1 to {2**22 - 1:,}")
    return int(words)


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "advise",
        help="measure each remedy, the largest batch, and the mildest recipe that fits",
        usage=f"tfmemprof advise [--gpu CARD] [--memory SIZE] [OPTIONS] {_program.USAGE}",
        allow_abbrev=False,
    )
    parser.add_argument("--gpu", type=_cards.cards, metavar="CARD", help="use a simulated card, such as t4 or 12GiB")
    parser.add_argument("--memory", type=sizes.size_from("1MiB"), metavar="SIZE", help="what the tensors must fit in")
    parser.add_argument("--batch", type=_batch, metavar="N", help=f"what {BATCH_MARK} in ARGS stands for at first")
    parser.add_argument("--patch", metavar="FILE", help="write the recipe, for `patch -p1`")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    _program.add_arguments(parser)
    parser.set_defaults(handler=_advise)


def _check_batch(program: _program.Program, batch: int | None) -> None:
    has_mark = any(BATCH_MARK in word for word in program.arguments)
    if batch and not has_mark:
        raise CommandError(
            f"--batch needs {BATCH_MARK} among the job's arguments, as in `train.py --batch-size {BATCH_MARK}`; "
            "without --batch, the size is looked for in the source",
            ExitCode.USAGE,
        )
    if has_mark and not batch:
        raise CommandError(f"{BATCH_MARK} has no value; give the first one with --batch N", ExitCode.USAGE)


def _check_patch_file(path: str) -> None:
    """Before the minutes of rehearsals."""
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise CommandError(f"cannot write {path}; choose another name with --patch", ExitCode.USAGE)
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(4) not in (b"", b"--- "):
                raise CommandError(f"{path} exists and is no patch; choose another name with --patch", ExitCode.USAGE)


def _rehearse(program: _program.Program, args: argparse.Namespace) -> _core.Advice:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        scratch = dry_run.create_scratch_directory() if sys.platform == "linux" else tempfile.TemporaryDirectory()
        with scratch as directory:
            rehearsals = Rehearsals(program, args.gpu or [], _program.get_isolation(args), directory)
            return _core.advise(args.memory, args.batch, bool(args.gpu), rehearsals.rehearse, rehearsals.can_patch)
    except (simulated_gpu.CannotSimulate, IsolationError) as error:
        raise CommandError(str(error), ExitCode.USAGE) from None
    except _core.AdviceError as error:
        raise CommandError(str(error), ExitCode.ERROR) from None


def _advise(args: argparse.Namespace) -> int:
    program = _program.program_of(args)
    _check_batch(program, args.batch)
    if args.patch:
        _check_patch_file(args.patch)
    advice = _rehearse(program, args)
    recipe = advice.recipe
    rewrites = patches.rewrites(advice.sources, recipe.edits, is_rehearsed=True) if recipe else []
    patch = diff.unified_diff(rewrites, advice.sources)
    if args.json:
        remedies = patches.with_patches(advice.remedies, advice.sources)
        print_json(members(advice) | {"remedies": remedies, "recipe": recipe and members(recipe) | {"patch": patch}})
    else:
        print_advice(Page(sys.stdout), advice, patch, diff.folder_of(rewrites, advice.sources), args.patch)
    if args.patch and recipe:
        try:
            Path(args.patch).write_bytes(diff.as_bytes(patch))
        except OSError as error:
            raise CommandError(f"cannot write {args.patch}: {error.strerror}", ExitCode.ERROR) from None
    elif args.patch:
        print("tfmemprof: there is no recipe, so no patch was written", file=sys.stderr)
    return ExitCode.ABOVE_LIMIT if advice.fits is False and not recipe else ExitCode.DONE
