"""`tfmemprof analyze`."""

import argparse
import os
from pathlib import Path
from typing import Any

from tfmemprof import _core
from tfmemprof.cli._exit import CommandError, ExitCode, reporting_errors
from tfmemprof.formats import inputs, plot_files
from tfmemprof.formats.text import print_warnings, printable

_PLOT = "memory_timeline.png"


def register(commands: Any) -> None:
    parser = commands.add_parser("analyze", help="analyse a capture, or the JSON of `monitor` or `track`")
    parser.add_argument("--input", required=True, metavar="FILE")
    parser.add_argument("--detect-leaks", action="store_true", help="look for memory that keeps growing")
    parser.add_argument("--optimize", action="store_true", help="give scores and recommendations")
    parser.add_argument("--visualize", action="store_true", help=f"write ./{_PLOT}")
    parser.add_argument("--report", metavar="PATH", help="write all of the analysis as text")
    parser.set_defaults(handler=cmd_analyze)


def _load(path: str) -> Any:
    from tfmemprof._api import samples
    from tfmemprof._api.profile_results import measured_result

    if not _core.is_capture(path):
        return samples.read(path)
    recording = _core.Recording.read(path)
    if not recording.has_tensors:
        raise samples.BadSamplesError("the capture holds no tensor allocation")
    return measured_result(recording)


def _leaks(analyzer: Any, result: Any) -> list[str]:
    judgement = inputs.judgement_of(result)
    if judgement.verdicts.leak:
        lines = ["Potential memory leaks detected:"]
        for leak in analyzer.detect_memory_leaks(result):
            lines += [f"  {leak['type']} ({leak['severity']}): {leak['description']}", f"    {leak['recommendation']}"]
    elif judgement.verdicts.leak is not None:
        lines = ["No memory leaks detected"]
    elif isinstance(judgement, _core.Summary):
        lines = ["No memory leaks detected, but this recording cannot rule one out"]
    else:
        lines = ["No memory leaks detected: fewer than 10 samples are too few to judge"]
    for finding in judgement.findings:
        if finding.verdict is _core.Verdict.OOM and not finding.is_leak:
            lines += [f"The job ran out of memory: {finding.description}", f"    {finding.recommendation}"]
    return lines + (judgement.blind_spots if isinstance(judgement, _core.Summary) else [])


def _scores(analyzer: Any, result: Any) -> list[str]:
    if not inputs.summary_of(result) and not inputs.series_of(result):
        return ["No optimization score: the file holds no samples"]
    if (summary := inputs.summary_of(result)) and summary.failure and not summary.verdicts.out_of_memory:
        return ["No optimization score: the job did not complete"]
    score = analyzer.score_optimization(result)
    return [
        f"Optimization score: {score['overall_score']:.1f}/10",
        *(f"  {category}: {value:.1f}/10" for category, value in score["categories"].items()),
        *(f"  {number}. {text}" for number, text in enumerate(score["top_recommendations"], 1)),
    ]


@reporting_errors
def cmd_analyze(args: argparse.Namespace) -> int:
    from tfmemprof._api import samples
    from tfmemprof.analyzer import MemoryAnalyzer
    from tfmemprof.formats import files

    path, report = os.fspath(args.input), getattr(args, "report", None)
    try:
        result = _load(path)
    except (OSError, samples.BadSamplesError, _core.CaptureError) as error:
        # On standard output, where scripts written for stormlog look for it.
        cause = "file not found" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None) or error
        print(printable(f"Error: Failed to load results from {path}: {cause}"))
        return ExitCode.BAD_INPUT
    if report and os.path.exists(report) and os.path.samefile(report, path):
        raise CommandError(f"--report {report} is the input itself; choose another name", ExitCode.USAGE)
    if report and _core.is_capture(os.fspath(report)):
        raise CommandError(f"--report {report} is a capture; choose another name", ExitCode.USAGE)

    if summary := inputs.summary_of(result):
        print_warnings(summary.warnings)
    failure = [printable(summary.failure)] if summary and summary.failure else []
    parts = {"detect_leaks": _leaks, "optimize": _scores}
    texts = {flag: "\n".join(map(printable, part(MemoryAnalyzer(), result))) for flag, part in parts.items()}
    print(*failure, result, *(text for flag, text in texts.items() if getattr(args, flag, False)), sep="\n\n")
    try:
        if getattr(args, "visualize", False):
            _visualize(result)
        if report:
            with files.replacing(report) as stream:
                print(*failure, result, *texts.values(), sep="\n\n", file=stream)
            print(f"Report saved to {printable(str(report))}")
    except OSError as error:
        raise CommandError(f"cannot write {error.filename}: {error.strerror}", ExitCode.ERROR) from None
    return ExitCode.DONE


def _visualize(result: Any) -> None:
    from tfmemprof.report.timeline import timeline_of
    from tfmemprof.visualizer import MemoryVisualizer

    if timeline_of(result).is_empty():
        print("There are no samples to plot")
        return
    path = plot_files.choose_path(Path(_PLOT))
    MemoryVisualizer().plot_memory_timeline(result, save_path=path)
    print(f"Timeline saved to {path}")
