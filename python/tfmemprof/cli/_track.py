"""`tfmemprof monitor` and `tfmemprof track`, which sample their own process."""

import argparse
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

from tfmemprof import _core
from tfmemprof.cli import _options, _uploads
from tfmemprof.cli._exit import CommandError, ExitCode, reporting_errors
from tfmemprof.formats.text import MIB, printable, size_of_mb

# The config's field, the default, the unit and the help.
_SINK_FLAGS = {
    "flush_seconds": ("flush_every_seconds", 2.0, 1, "a kill loses no more than this"),
    "rollover_mb": ("rollover_max_bytes", 64, MIB, "start a new file at this size"),
    "retention_files": ("retention_max_files", 8, 1, "keep this many files"),
    "retention_total_mb": ("retention_max_total_bytes", 512, MIB, "and no more than this in all"),
}


def register(commands: Any) -> None:
    monitor = commands.add_parser("monitor", help="watch a running job's capture, or else sample this process")
    monitor.add_argument("capture", nargs="?", metavar="CAPTURE", help="of a job under `tfmemprof run`")
    _options.add_sampling(monitor, 1.0)
    monitor.add_argument("--duration", type=float, help="in seconds (default: until Ctrl-C)")
    monitor.add_argument("--threshold", type=float, metavar="MB", help="alert above this")
    monitor.add_argument("--output", help="a JSON file for the samples")
    monitor.set_defaults(handler=cmd_monitor)

    track = commands.add_parser("track", help="sample this command's own process until Ctrl-C, and save the events")
    _options.add_sampling(track, 1.0)
    track.add_argument("--output", required=True, help="a JSON file for the samples and events")
    track.add_argument("--threshold", type=float, default=4000, metavar="MB", help="alert above this (default: 4000)")
    track.add_argument("--job-id")
    for flag in ("--rank", "--local-rank", "--world-size"):
        track.add_argument(flag, type=int)
    sink = track.add_argument_group("the sink")
    sink.add_argument("--telemetry-sink-dir", metavar="FOLDER", help="write each event there, as a line of JSON")
    for name, (_, default, _, text) in _SINK_FLAGS.items():
        flag = f"--telemetry-{name.replace('_', '-')}"
        sink.add_argument(flag, type=type(default), default=default, metavar="N", help=f"{text} (default: {default})")
    _uploads.add_arguments(track)
    track.set_defaults(handler=cmd_track)


def _check_output(output: str) -> None:
    """Now, and not after hours of sampling."""
    path = Path(output)
    if _core.is_capture(str(path)):
        raise CommandError(f"{output} is a capture; choose another --output", ExitCode.USAGE)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CommandError(
            f"cannot write {output}: {error.strerror}; choose another --output", ExitCode.ERROR
        ) from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CommandError(
            f"cannot write {output}: it is a folder or read-only; choose another --output", ExitCode.ERROR
        )


def _sink_config(args: argparse.Namespace) -> Any:
    from tfmemprof.telemetry_sink import TelemetrySinkConfig

    if not (folder := getattr(args, "telemetry_sink_dir", None)):
        return None
    limits: dict[str, Any] = {}
    for name, (field, default, unit, _) in _SINK_FLAGS.items():
        _options.check_number(
            f"telemetry-{name.replace('_', '-')}", value := getattr(args, f"telemetry_{name}", default)
        )
        limits[field] = value * unit
    if limits["retention_max_total_bytes"] < limits["rollover_max_bytes"]:
        raise CommandError("--telemetry-retention-total-mb must be >= --telemetry-rollover-mb", ExitCode.USAGE)
    return TelemetrySinkConfig(Path(folder), **limits)


def _new_tracker(args: argparse.Namespace) -> Any:
    sink = _sink_config(args)
    device = _options.device_of(args)
    from tfmemprof.tracker import MemoryTracker

    who: dict[str, Any] = {name: getattr(args, name, None) for name in ("job_id", "rank", "local_rank", "world_size")}
    try:
        return MemoryTracker(args.interval, args.threshold, device, telemetry_sink_config=sink, **who)
    except ValueError as error:
        raise CommandError(str(error), ExitCode.USAGE) from None


def _sample(args: argparse.Namespace, duration: float | None, *, is_track: bool) -> int:
    from tfmemprof._api import samples
    from tfmemprof._api.stopping import signals_as_stop
    from tfmemprof.formats import files
    from tfmemprof.integrations.uploads import contents

    _options.check_number("interval", args.interval)
    _options.check_number("duration", duration, may_be_zero=True)
    _options.check_number("threshold", args.threshold, may_be_zero=True)
    if args.output:
        _check_output(args.output)
    destinations = _uploads.destinations(args) if is_track else []
    with signals_as_stop() as stop:
        tracker = _new_tracker(args)
        tracker.start_tracking()
        print(f"Sampling this process on {tracker.device}. Press Ctrl+C to stop.", flush=True)
        print("To see a job of yours, use `tfmemprof run`.", flush=True)
        end = time.monotonic() + (duration or math.inf)
        try:
            while not stop.wait(min(max(args.interval, 0.1), end - time.monotonic())) and time.monotonic() < end:
                if not is_track:
                    print(f"Current memory: {size_of_mb(tracker.get_current_memory())}", flush=True)
        finally:
            result = tracker.stop_tracking()
            try:
                if args.output:
                    files.write_json(args.output, samples.as_json(result, with_events=is_track))
            except OSError as error:
                print(result, file=sys.stderr)
                raise CommandError(f"cannot write {args.output}: {error.strerror}", ExitCode.ERROR) from None
    print(result)
    if args.output:
        print(f"Results saved to {printable(str(args.output))}")
    sink = getattr(args, "telemetry_sink_dir", None)
    _uploads.send(destinations, lambda: contents.of_tracking(tracker, result, str(args.output), sink and str(sink)))
    return ExitCode.DONE


@reporting_errors
def cmd_monitor(args: argparse.Namespace) -> int:
    if getattr(args, "capture", None) is None:
        return _sample(args, args.duration, is_track=False)
    from tfmemprof.cli import _live

    _options.check_number("interval", args.interval)
    _options.check_number("duration", args.duration, may_be_zero=True)
    if args.output or args.threshold:
        raise CommandError("--output and --threshold do not go with a capture; see `tfmemprof export`", ExitCode.USAGE)
    return _live.follow(args.capture, args.interval, args.duration)


@reporting_errors
def cmd_track(args: argparse.Namespace) -> int:
    return _sample(args, None, is_track=True)
