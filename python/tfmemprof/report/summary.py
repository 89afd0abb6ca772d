"""The summary of a capture, for a terminal. The answer comes first."""

import io
import signal
from typing import TextIO

from tfmemprof import _core
from tfmemprof._core import Status
from tfmemprof.formats import text
from tfmemprof.report.device import print_device
from tfmemprof.report.findings import print_findings
from tfmemprof.report.layout import BRIEF, Layout
from tfmemprof.report.process import print_process
from tfmemprof.report.remedies import print_remedies
from tfmemprof.report.simulation import print_simulation
from tfmemprof.report.stretch import print_growth
from tfmemprof.report.table import Page
from tfmemprof.report.timing import print_timing
from tfmemprof.report.workers import print_workers

# With the lines that `run` adds, and its warnings, that is a screen of 50.
_MOST_LINES = 45


def _ending(summary: _core.Summary) -> str:
    time = f"{summary.duration_seconds:.1f} s"
    if summary.status is Status.COMPLETED:
        return f"completed in {time}"
    if summary.status is Status.RUNNING:
        return f"still running after {time}"
    if summary.status is Status.FAILED:
        return f"failed with exit status {summary.exit_code} after {time}"
    names = {number.value: number.name for number in signal.Signals}
    cause = "" if summary.signal is None else f" by {names.get(summary.signal, summary.signal)}"
    return f"killed{cause} after {time}"


_STEPS = {
    "batch": "{} batches",
    "update": "updates of {}",
    "gradient": "gradients at {}",
    "session": "runs of a session at {}",
}


def _steps(summary: _core.Summary) -> str:
    def counted(count: int) -> str:
        return f"{count:,} step{'' if count == 1 else 's'}"

    steps, cut = summary.steps, summary.cut_to_steps
    ran = ""
    if steps:
        prefix = "at least " if summary.steps_are_lower_bounds else ""
        ran = f", {prefix}{counted(steps.count)} ({_STEPS.get(steps.kind, 'calls of {}').format(steps.name)})"
    return ran + (f", with each loop cut to {counted(cut)}" if cut else "")


def _print_devices(page: Page, summary: _core.Summary, layout: Layout) -> None:
    others = list(summary.devices)
    if not others:
        return
    main = others.pop(summary.main_device)
    page.gap()
    print_device(page, main, summary, layout)
    for device in [other for other in others if layout.is_whole and other.peak_bytes * 100 > main.peak_bytes]:
        others.remove(device)
        page.gap()
        print_device(page, device, summary, layout)
    page.gap()
    peaks = [
        f"{device.label} {'ran out' if device.out_of_memory else 'peaked'} at {text.size(device.peak_bytes)}"
        for device in others
        if device.peak_bytes >= text.MIB or layout.is_whole
    ]
    if peaks:
        page.paragraph(f"Other tensors: {', '.join(peaks)}.")


def _print_with(page: Page, summary: _core.Summary, layout: Layout) -> None:
    if summary.failure:
        page.line(summary.failure, "bold red")
    if summary.range:
        print_growth(page, summary.range, layout.side_rows * 2, summary.directory)
        _print_devices(page, summary, layout)
    else:
        if summary.simulation:
            print_simulation(page, summary.simulation, layout.findings + 2)
        print_findings(page, summary, layout.findings)
        if isinstance(summary, _core.JobSummary):
            print_workers(page, summary, layout.is_whole)
        _print_devices(page, summary, layout)
        print_remedies(page, summary, layout)
        if summary.has_memory:
            print_process(page, summary, layout)
        if summary.timing:
            print_timing(page, summary.timing, summary, max(layout.side_rows, 2))
    if not summary.has_memory and not summary.warnings:
        reason = "allocated no tensor" if summary.tensorflow_version else "did not import TensorFlow"
        page.line(f"Nothing was recorded: its main process {reason}.")
        if not summary.tensorflow_version and summary.exit_code == 0:
            page.line("To record it all the same, add `import tensorflow`.")
    page.gap()
    page.line(f"{text.cut(summary.command) or 'The program'}: {_ending(summary)}{_steps(summary)}.")
    for blind_spot in summary.blind_spots:
        page.line(blind_spot)


def _fits(summary: _core.Summary, layout: Layout) -> bool:
    _print_with(Page(trial := io.StringIO()), summary, layout)
    return trial.getvalue().count("\n") <= _MOST_LINES


def print_summary(summary: _core.Summary, stream: TextIO, layout: Layout | None = None) -> None:
    """Without a layout, as much as fits a screen."""
    _print_with(Page(stream), summary, layout or next((brief for brief in BRIEF if _fits(summary, brief)), BRIEF[-1]))
