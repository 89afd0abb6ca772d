"""`tfmemprof summary`."""

import argparse
import os
import sys
from typing import Any

from tfmemprof import _core, patches
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.formats import sources
from tfmemprof.formats.json_data import members, print_json
from tfmemprof.formats.selection import FOREVER, seconds
from tfmemprof.formats.text import print_warnings
from tfmemprof.patches import diff
from tfmemprof.report import folders
from tfmemprof.report.layout import BRIEF, Layout
from tfmemprof.report.remedies import format_change, print_patch_list
from tfmemprof.report.summary import print_summary
from tfmemprof.report.table import Page

_MOST_ROWS = 100_000


def _row_count(words: str) -> int:
    if not (words.isdecimal() and 0 < int(words) <= _MOST_ROWS):
        raise argparse.ArgumentTypeError(f"{words!r} is no number of rows; give 1 to {_MOST_ROWS:,}")
    return int(words)


def register(commands: Any) -> None:
    parser = commands.add_parser("summary", help="show the findings, and what was live at the peak")
    parser.add_argument("file", metavar="FILE", help="a capture, a folder of captures, or a TensorFlow profile")
    parser.add_argument("--json", action="store_true", help="print every row, as JSON")
    parser.add_argument("--top", type=_row_count, metavar="N", help="show up to N findings and rows, and every table")
    parser.add_argument("--patch", type=int, metavar="N", help="print only the patch of remedy N, for `patch -p1`")
    parser.add_argument("--by", choices=["line", "layer", "class", "op"], help="how to break the peak down")
    parser.add_argument("--library-frames", action="store_true", help="give whole stacks, with the libraries' frames")
    parser.add_argument("--from", dest="start", type=seconds, metavar="SECONDS", help="look only at the time from here")
    parser.add_argument("--to", dest="end", type=seconds, metavar="SECONDS", help="look only at the time until here")
    parser.set_defaults(handler=_summarize)


def _read(args: argparse.Namespace) -> _core.Summary:
    has_range = args.start is not None or args.end is not None
    start, end = args.start or 0, FOREVER if args.end is None else args.end
    if start > end:
        raise CommandError("--from is later than --to; swap them", ExitCode.USAGE)
    path = args.file
    if together := folders.read_together(path):
        if not (has_range or args.library_frames):
            return together
        if os.path.isdir(path):
            raise CommandError("--from, --to and --library-frames take one capture; name one", ExitCode.USAGE)
        path = together.shown_capture
    with sources.as_capture(path) as capture:
        recording = _core.Recording.read_stretch(capture, start, end) if has_range else _core.Recording.read(capture)
    return recording.summarize(with_library_frames=args.library_frames)


def _layout(args: argparse.Namespace) -> Layout | None:
    if not (args.top or args.by or args.library_frames):
        return None
    layout = Layout(args.top, args.top, args.top, args.top, is_whole=True) if args.top else BRIEF[0]
    return layout._replace(by=args.by or layout.by, has_stacks=args.library_frames)


def _print_patch(summary: _core.Summary, number: int) -> None:
    remedies = summary.remedies
    if not 0 < number <= len(remedies):
        raise CommandError(f"there is no remedy {number}; this capture has {len(remedies)}", ExitCode.USAGE)
    remedy = remedies[number - 1]
    rewrites = patches.rewrites(summary.sources, remedy.edits, is_rehearsed=False)
    if not rewrites:
        raise CommandError(
            f"remedy {number} has no patch: its effect could not be proved, or its file has changed. "
            + format_change(remedy),
            ExitCode.ERROR,
        )
    if (folder := diff.folder_of(rewrites, summary.sources)) != os.getcwd():
        print_warnings([f"apply the patch in {folder}"])
    sys.stdout.buffer.write(diff.as_bytes(diff.unified_diff(rewrites, summary.sources)))


def _summarize(args: argparse.Namespace) -> int:
    summary = _read(args)
    print_warnings(summary.warnings)
    if args.patch is not None:
        _print_patch(summary, args.patch)
    elif args.json:
        print_json(members(summary) | {"remedies": patches.with_patches(summary.remedies, summary.sources)})
    else:
        print_summary(summary, sys.stdout, _layout(args))
        sys.stdout.flush()
        print_patch_list(Page(sys.stdout), summary, _layout(args))
    return ExitCode.DONE
