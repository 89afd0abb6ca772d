"""`tfmemprof export`."""

import argparse
import sys
from typing import Any

from tfmemprof import _core
from tfmemprof.cli._exit import CommandError, ExitCode
from tfmemprof.cli._outputs import check_output, writing
from tfmemprof.formats import chrome, sources
from tfmemprof.formats.selection import FOREVER, Selection, seconds
from tfmemprof.formats.sizes import size
from tfmemprof.formats.text import print_warnings, printable


def register(commands: Any) -> None:
    parser = commands.add_parser("export", help="write a trace for Perfetto, a profile for pprof, or every allocation")
    parser.add_argument("file", metavar="FILE", help="a capture, or a TensorFlow profile or its folder")
    parser.add_argument("--format", choices=["chrome", "pprof", "parquet", "csv"], required=True)
    parser.add_argument("-o", "--output", metavar="OUT", required=True)
    parser.add_argument("--from", dest="start", type=seconds, default=0, metavar="SECONDS")
    parser.add_argument("--to", dest="end", type=seconds, default=FOREVER, metavar="SECONDS")
    parser.add_argument("--min-size", type=size, metavar="SIZE", help="of a tensor (default: 1MiB in a trace, else 0)")
    parser.set_defaults(handler=_export)


def _export(args: argparse.Namespace) -> int:
    if args.start > args.end:
        raise CommandError("--from is later than --to; swap them", ExitCode.USAGE)
    check_output(args.output, args.file)
    selection = Selection(args.start, args.end, args.min_size)
    with sources.as_capture(args.file) as capture, writing(args.output):
        events = _core.CaptureEvents(capture)
        summary = events.summary
        print_warnings([summary.failure, *summary.warnings] if summary.failure else summary.warnings)
        if folded := summary.folded_until_seconds:
            print_warnings(
                [f"to stay within --max-size, the capture has no tensor that was freed before {folded:.0f} s"]
            )
        if summary.simulation:
            print_warnings(["the GPU was simulated: its sizes are a floor, and its times mean nothing"])
        if summary.is_api_result:
            print_warnings(["a saved result has only the tensors that were live at its peak or its end"])
        if reason := summary.sampled_because:
            if args.format != "chrome":
                raise CommandError(
                    f"{args.file} has samples and no single allocations, because {reason}; use --format chrome",
                    ExitCode.BAD_INPUT,
                )
            print_warnings([f"the capture was sampled, because {reason}; brief peaks may be missed"])
        if args.format == "chrome":
            left_out = chrome.write_trace(events, selection, args.output)
            outcome = "Open it in Perfetto." + (f" Left out: {'; '.join(left_out)}." if left_out else "")
        elif args.format == "pprof":
            from tfmemprof.formats import pprof

            pprof.write_profile(events, selection, args.output)
            outcome = "Open it with `pprof -top -lines`."
        else:
            from tfmemprof.formats import allocations

            write = allocations.write_csv if args.format == "csv" else allocations.write_parquet
            outcome = f"It has {write(events, selection, args.output):,} rows."
    print(printable(f"Wrote {args.output}. {outcome}"), file=sys.stderr)
    return ExitCode.DONE
