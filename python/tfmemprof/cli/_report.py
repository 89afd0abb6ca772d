"""`tfmemprof report`."""

import argparse
import os
import sys
from typing import Any

from tfmemprof import _core
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.cli._outputs import check_output, writing
from tfmemprof.formats import sources
from tfmemprof.formats.text import print_warnings, printable
from tfmemprof.report import folders, page, page_data


def register(commands: Any) -> None:
    parser = commands.add_parser("report", help="write one HTML file that needs no server and no network")
    parser.add_argument("file", metavar="FILE", help="a capture, a folder of captures, or a TensorFlow profile")
    parser.add_argument("-o", "--output", metavar="HTML", help="default: beside FILE")
    parser.set_defaults(handler=_report)


def _report(args: argparse.Namespace) -> int:
    output = args.output or page.path_beside(args.file)
    check_output(output, args.file)
    if not args.output and os.path.lexists(output) and not page.is_ours(output):
        raise CommandError(f"{output} exists and is not a tfmemprof report; choose a name with -o", ExitCode.ERROR)
    together = folders.read_together(args.file)
    with sources.as_capture(together.shown_capture if together else args.file) as capture, writing(output):
        events = _core.CaptureEvents(capture)
        summary = together or events.summary
        page.write(page_data.data_of(events, summary), output)
    print_warnings(summary.warnings)
    print(f"Wrote {printable(os.path.abspath(output))}", file=sys.stderr)
    return ExitCode.DONE
