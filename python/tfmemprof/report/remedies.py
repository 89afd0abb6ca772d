"""What would lower the peak, for a terminal."""

import textwrap

from tfmemprof import _core, patches
from tfmemprof.formats import text
from tfmemprof.report.layout import BRIEF, Layout, share
from tfmemprof.report.table import Page

CHANGES = {_core.Effect.NONE: "nothing", _core.Effect.NUMERICS: "numerics", _core.Effect.TRAINING: "training"}
_WIDTH = 118


def format_effect(remedy: _core.RemedyEntry) -> str:
    """For a remedy whose condition has not been proved."""
    return CHANGES[remedy.effect] if remedy.condition is None else "depends"


def format_change(remedy: _core.RemedyEntry) -> str:
    return f"{remedy.change} {remedy.condition}" if remedy.condition else remedy.change


def wrapped_rows(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    """The last column goes on in further rows, so that the table fits a terminal."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])][:-1]
    room = max(_WIDTH - 2 - sum(max(map(len, column)) + 2 for column in columns), 40)
    return [
        [*(row[:-1] if at == 0 else [""] * (len(row) - 1)), part]
        for row in rows
        for at, part in enumerate(textwrap.wrap(row[-1], room, break_on_hyphens=False))
    ]


def _numbered(summary: _core.Summary, is_whole: bool) -> list[tuple[int, _core.RemedyEntry]]:
    """On the CPU, tensors are the process's memory too, so their remedies come twice."""
    main = summary.devices[summary.main_device].device if summary.devices else ""
    of_host = {(row.kind, row.file, row.line) for row in summary.remedies if row.target == main and "CPU" in main}
    return [
        (number, row)
        for number, row in enumerate(summary.remedies, 1)
        if is_whole or row.target == main or (row.target == "process" and (row.kind, row.file, row.line) not in of_host)
    ]


def print_remedies(page: Page, summary: _core.Summary, layout: Layout) -> None:
    numbered = _numbered(summary, layout.is_whole)
    shown = numbered[: layout.remedies]
    names_targets = len({remedy.target for _, remedy in shown}) > 1 or any(row.target == "process" for _, row in shown)
    rows = []
    for number, remedy in shown:
        least, most = remedy.saves_range
        rows.append(
            [
                str(number),
                *share(remedy.saves_bytes, remedy.peak_bytes),
                f"{text.size(least)} to {text.size(most)}" if layout.is_whole and most > least * 1.05 else "",
                remedy.target if names_targets else "",
                format_effect(remedy),
                text.end_of(remedy.place(summary.directory), 30),
                "Fix the leak, as said above." if remedy.kind == "fix_leak" else format_change(remedy),
            ]
        )
    if rows:
        more = f", {len(shown)} of {len(numbered)}" if len(shown) < len(numbered) else ""
        header = ["N", "Saves", "Share", "Range", "Of", "Changes", "Line", "Remedy"]
        page.table(f"To lower the peak (estimates{more}):", header, wrapped_rows(header, rows))
    if summary.verdicts.out_of_memory and summary.advise_command:
        page.gap()
        page.line("The peak is a lower bound, since the step never ended. To measure its need, and find what fits:")
        page.line(f"  {summary.advise_command}", "cyan")


def print_patch_list(page: Page, summary: _core.Summary, layout: Layout | None = None) -> None:
    """It parses the user's source, so it follows the summary. It lists the remedies that any layout shows."""
    layout = layout or BRIEF[0]
    shown = [] if summary.range else _numbered(summary, layout.is_whole)[: layout.remedies]
    entries = [
        f"{number} ({remedy.kind}, changes {CHANGES[remedy.conditional_effect]})"
        for number, remedy in shown
        if patches.patch_of(remedy, summary.sources)
    ]
    if entries:
        page.paragraph(f"Patches, from `summary --patch N`: {', '.join(entries)}.")
