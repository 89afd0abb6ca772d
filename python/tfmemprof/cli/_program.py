"""The program that `run` and `advise` are given: a script or a module for this Python, or any command."""

import argparse
import importlib.machinery
import importlib.util
import os
import shutil
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from tfmemprof.cli._exit import CommandError, ExitCode, require_tensorflow
from tfmemprof.launch.isolation import Isolation

USAGE = "(SCRIPT | -m MODULE | [--] COMMAND) [ARGS ...]"


class Program(NamedTuple):
    python: list[str]  # This interpreter and its flags, in front of the user's words. Empty for a command.
    arguments: list[str]
    name: str  # For its capture.
    files: list[str]  # Those that may be its code.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-network", action="store_true", help="let a dry run reach servers; files and trackers stay protected"
    )
    parser.add_argument("--allow-writes", action="store_true", help="do not isolate a dry run at all")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("-c", dest="is_code", action="store_true", help="run a string, as `python -c` does")
    parser.add_argument("-u", dest="flags", action="append_const", const="-u", default=[], help="as for `python`")
    parser.add_argument(
        "-X", dest="flags", action="append", type="-X".__add__, metavar="OPTION", help="as for `python`"
    )
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the script, module or command, and its arguments")


def get_isolation(args: argparse.Namespace) -> Isolation:
    """That of a dry run."""
    if args.allow_writes:
        return Isolation.NONE
    return Isolation.FILES if args.allow_network else Isolation.FILES_AND_NETWORK


def _own_flags() -> list[str]:
    """Those of `python -O -m tfmemprof run` are meant for the program."""
    main = getattr(sys.modules["__main__"], "__spec__", None)
    if not (main and main.name == "tfmemprof.__main__"):
        return []
    words = sys.orig_argv[1 : -len(sys.argv)]
    if words and sys.orig_argv[-len(sys.argv)] == "tfmemprof":
        words[-1] = words[-1].removesuffix("m")
    return [word for word in words if word != "-"]


def _check_module(target: str) -> None:
    # Only the top package: looking further would run its code here.
    top = target.partition(".")[0]
    if not top or not (importlib.machinery.PathFinder.find_spec(top, [os.getcwd()]) or importlib.util.find_spec(top)):
        raise CommandError(
            f"no module named {target}; install it, or run from the folder that holds it", ExitCode.USAGE
        )


def _is_script(target: str) -> bool:
    if os.path.isdir(target):
        return os.path.exists(os.path.join(target, "__main__.py"))
    if target == "-" or target.endswith((".py", ".pyc")):
        return True
    if not os.access(target, os.R_OK):
        return False
    # Such as a pipe, which may be read only once.
    if not os.path.isfile(target) or zipfile.is_zipfile(target):
        return True
    with open(target, "rb") as file:
        start = file.read(1024)
    return b"python" in start.partition(b"\n")[0] if start.startswith(b"#!") else b"\0" not in start


def _command(words: list[str]) -> Program:
    target = words[0]
    if not shutil.which(target):
        if not os.path.isfile(target):
            cause = "is a folder with no __main__.py" if os.path.isdir(target) else "is no script and no command"
            raise CommandError(f"{target} {cause}; check its path, or use -m for a module", ExitCode.USAGE)
        if not os.access(target, os.X_OK):
            raise CommandError(f"{target} is not executable; put its interpreter, such as bash, first", ExitCode.USAGE)
        words = [os.path.join(".", target), *words[1:]]
    scripts = [word for word in words if word.endswith((".py", ".sh"))]
    return Program([], words, Path([*scripts, target][0]).stem.lstrip("-"), [words[0], *scripts])


def program_of(args: argparse.Namespace) -> Program:
    words = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not words:
        raise CommandError(f"nothing to run; give a script, as in `tfmemprof {args.command} train.py`", ExitCode.USAGE)
    target, python = words[0], [sys.executable, *_own_flags(), *args.flags]
    if args.is_module:
        _check_module(target)
        program = Program(python, ["-m", *words], target, [])
    elif args.is_code:
        program = Program(python, ["-c", *words], "code", [])
    elif not _is_script(target):
        if args.flags:
            raise CommandError(f"{args.flags[0]} is for a script, and {target} is none; leave it out", ExitCode.USAGE)
        return _command(words)
    elif target == "-" or os.access(target, os.R_OK):
        separator = ["--"] if target.startswith("-") and target != "-" else []
        program = Program([*python, *separator], words, Path(target).stem.lstrip("-") or "stdin", [target])
    else:
        raise CommandError(f"cannot read the script {target}; check its path, or use -m for a module", ExitCode.USAGE)
    require_tensorflow()
    return program


def cannot_start(program: Program, error: OSError) -> CommandError:
    advice = "; check its first line, which names its interpreter" if isinstance(error, FileNotFoundError) else ""
    return CommandError(f"cannot start {program.arguments[0]}: {error.strerror}{advice}", ExitCode.USAGE)
