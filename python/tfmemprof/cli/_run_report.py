"""What `tfmemprof run` shows and writes after the job."""

import os
import shlex
import sys

from tfmemprof import _core
from tfmemprof.cli import _uploads
from tfmemprof.formats import families
from tfmemprof.formats.text import print_warnings, printable
from tfmemprof.integrations.uploads import contents
from tfmemprof.integrations.uploads.upload import Destination
from tfmemprof.report import page, page_data
from tfmemprof.report.remedies import print_patch_list
from tfmemprof.report.summary import print_summary
from tfmemprof.report.table import Page


def report(path: str, destinations: list[Destination]) -> None:
    """`path` is the job's sealed capture."""
    try:
        family = families.read_family(path, with_ranks=False)
        events = _core.CaptureEvents(family.shown_capture if family else path)
    except _core.CaptureError as error:
        print_warnings([str(error)])
        return
    summary = family or events.summary
    warnings = summary.warnings
    print(file=sys.stderr)
    print_summary(summary, sys.stderr)
    sys.stderr.flush()
    print_patch_list(Page(sys.stderr), summary)
    if summary.has_memory:
        print(f"More: tfmemprof summary --top 20 {printable(shlex.quote(path))}", file=sys.stderr)
    html = page.path_beside(path)
    if summary.has_memory and os.path.lexists(html) and not page.is_ours(html):
        warnings.append(f"{html} exists, so no report was written; use `tfmemprof report -o`")
    elif summary.has_memory:
        try:
            page.write(page_data.data_of(events, summary), html)
            print(f"The report: {printable(os.path.abspath(html))}", file=sys.stderr)
        except OSError as error:
            print(printable(f"No report: cannot write {html} ({error.strerror})"), file=sys.stderr)
    print_warnings(warnings)
    _uploads.send(
        destinations,
        lambda: contents.of_run(summary, path, html if summary.has_memory and page.is_ours(html) else None),
    )
