"""`tfmemprof diff`."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from tfmemprof import _core
from tfmemprof.cli._exit import ExitCode
from tfmemprof.formats import families, sources, text
from tfmemprof.formats.json_data import print_json
from tfmemprof.formats.sizes import size
from tfmemprof.report.findings import print_finding
from tfmemprof.report.table import Page

_MOST_ROWS = 8


def _allowance(words: str) -> tuple[float, int]:
    """A share and a number of bytes, of which one is 0."""
    if share := re.fullmatch(r"(\d+(?:\.\d+)?)%", words):
        return float(share[1]) / 100, 0
    if words[-1:].isdigit() and words != "0":
        raise argparse.ArgumentTypeError(f"{words!r} has no unit; write it as 5% or 200MiB")
    return 0.0, size(words)


def register(commands: Any) -> None:
    parser = commands.add_parser("diff", help="show what changed between two runs, by line, layer and op")
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument(
        "--fail-above",
        type=_allowance,
        metavar="5%|200MiB",
        help="exit with 4 if a device's peak grew by more, or NEW is incomplete",
    )
    parser.add_argument(
        "--fail-on-leak", action="store_true", help="exit with 4 if NEW has a leak that OLD has not, or is incomplete"
    )
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(handler=_diff)


def _format_change(entry: _core.ChangeEntry, diff: _core.Diff) -> str:
    old, new, change = entry.old_bytes, entry.new_bytes, entry.change_bytes
    if diff.old_incomplete_because or diff.new_incomplete_because:
        old_prefix = "at least " if diff.old_incomplete_because else ""
        new_prefix = "at least " if diff.new_incomplete_because else ""
        return f"{old_prefix}{text.size(old)} in OLD, {new_prefix}{text.size(new)} in NEW"
    share = f", {change / old:+.1%}" if old else ""
    return (
        f"{text.size(old)} to {text.size(new)} ({text.signed_size(change)}{share})"
        if change
        else f"{text.size(new)}, unchanged"
    )


def _print_device(page: Page, device: _core.DeviceDiff, diff: _core.Diff) -> None:
    verdict = ": above the limit" if device.above_limit else ""
    page.line(f"{device.device}: peak {_format_change(device, diff)}{verdict}", "bold red" if verdict else "bold")
    if (device.granted.old_bytes, device.granted.new_bytes) != (device.old_bytes, device.new_bytes):
        granted = _format_change(device.granted, diff)
        page.line(f"These are requested bytes. With the allocator's rounding, as in a summary: {granted}")

    def table(
        key: str, header: list[str], rows: Sequence[tuple[_core.ChangeEntry | _core.LineChange, list[str]]]
    ) -> None:
        if diff.new_incomplete_because:  # A decrease may be work that NEW never reached.
            rows = [(row, names) for row, names in rows if row.change_bytes > 0]
        cells = [
            [text.signed_size(row.change_bytes), text.size(row.old_bytes), text.size(row.new_bytes), *names]
            for row, names in rows[:_MOST_ROWS]
        ]
        if cells:
            page.table(f"At the peak, by {key}", ["Change", "Old", "New", *header], cells)

    lines = [
        (row, [row.place(diff.directory) or "(no line)", row.layer or "", text.cut(row.source)])
        for row in device.by_line
    ]
    table("role", ["Role"], [(row, [row.role]) for row in device.by_role])
    table("line", ["Line", "Layer", "Source"], lines)
    if any("/" in (row.layer or "") for row in device.by_block):
        table("block", ["Block"], [(row, [row.layer or ""]) for row in device.by_block])
    table("op", ["Op"], [(row, [row.op or "made outside any op"]) for row in device.by_op])


def _print_diff(page: Page, diff: _core.Diff) -> None:
    for name, reason in (("NEW", diff.new_incomplete_because), ("OLD", diff.old_incomplete_because)):
        if reason:
            page.line(f"{name} is incomplete: {reason}.", "bold red")
    if diff.simulated:
        page.line("The GPU was simulated, so its figures are what each run needs at least.")
    for device in diff.devices:
        _print_device(page, device, diff)
    if diff.peak_rss and diff.end_rss:
        page.line()
        is_incomplete = diff.old_incomplete_because or diff.new_incomplete_because
        at_end = "" if is_incomplete else f"; at the end {_format_change(diff.end_rss, diff)}"
        page.line(f"RSS: peak {_format_change(diff.peak_rss, diff)}{at_end}", "bold")
    if diff.new_leaks:
        page.line()
        page.line("Leaks that the old run does not have:", "bold red")
    for leak in diff.new_leaks:
        print_finding(page, leak, diff.directory)


def _diff(args: argparse.Namespace) -> int:
    with sources.as_capture(args.old) as old, sources.as_capture(args.new) as new:
        old_others, new_others = (
            families.others_of(path) if _core.is_capture(path) else [] for path in (args.old, args.new)
        )
        diff = _core.diff((args.old, old, old_others), (args.new, new, new_others), args.fail_above)
    text.print_warnings(diff.warnings)
    if args.fail_on_leak and not diff.is_judged and not diff.new_incomplete_because:
        text.print_warnings([f"{args.new}: it cannot show whether the job leaks; its summary says why"])
    if args.json:
        print_json(diff)
    else:
        _print_diff(Page(sys.stdout), diff)
    has_gate = args.fail_above is not None or args.fail_on_leak
    fails = (
        (has_gate and diff.new_incomplete_because)
        or any(device.above_limit for device in diff.devices)
        or (args.fail_on_leak and diff.new_leaks)
    )
    return ExitCode.ABOVE_LIMIT if fails else ExitCode.DONE
