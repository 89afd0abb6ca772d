"""A folder of facts about this process's memory, to attach to a bug report."""

import contextlib
import dataclasses
import itertools
import time
from pathlib import Path
from typing import Any

import psutil

from tfmemprof import _core, utils
from tfmemprof._api import devices, levels, loading, sessions
from tfmemprof._api.stopping import Stop, signals_as_stop
from tfmemprof.formats import bundle
from tfmemprof.formats.bundle import MANIFEST_VERSION
from tfmemprof.formats.files import write_json
from tfmemprof.formats.text import MIB, size

__all__ = [
    "HIGH_UTILIZATION_RATIO",
    "MANIFEST_VERSION",
    "build_diagnostic_summary",
    "collect_environment",
    "run_diagnose",
    "run_timeline_capture",
]

HIGH_UTILIZATION_RATIO = 0.85
_HIGH_FRAGMENTATION = 0.5
_RISK_EXIT_CODE = 3


def _resolve(device: str | None) -> str:
    loading.require(loading.load_tensorflow() is not None)
    return devices.resolve(device)


def collect_environment(device: str | None = None) -> dict[str, Any]:
    """The same for any device."""
    system = utils.get_system_info()
    note = "One minus the largest free block's share of the pool's free bytes; see diagnostic_summary.json."
    return {"system": system, "gpu": system["gpu"], "fragmentation": {"note": note}}


def _timeline(device: str, duration: float, interval: float, stop: Stop) -> dict[str, list[float]]:
    if duration <= 0:
        return {"timestamps": [], "allocated": [], "reserved": []}
    from tfmemprof.tracker import MemoryTracker

    tracker = MemoryTracker(interval, device=device, enable_logging=False)
    tracker.start_tracking()
    stop.wait(duration)
    result = tracker.stop_tracking()
    # The schema asks for both lists, and the tracker has one figure.
    used: list[float] = [round(sample * MIB) for sample in result.memory_usage]
    return {"timestamps": result.timestamps, "allocated": used, "reserved": list(used)}


def run_timeline_capture(device: str | None, duration_seconds: float, interval: float) -> dict[str, list[float]]:
    """What a `MemoryTracker` samples, in bytes."""
    return _timeline(_resolve(device), duration_seconds, interval, Stop())


def build_diagnostic_summary(device: str | None = None) -> tuple[dict[str, Any], bool]:
    """The figures, and whether any is a risk. On the CPU, utilization is RSS against the machine's memory."""
    name = _resolve(device)
    state = levels.device_state(name)
    used, total = state.bytes, state.limit_bytes
    if name == "/CPU:0":
        used, total = round(levels.current_mb(name) * MIB), psutil.virtual_memory().total
    reserved = max(state.pool_bytes, state.bytes)
    fragmentation = _core.pool_fragmentation(name)
    risks = {
        "oom_occurred": state.refusals > 0,
        "high_utilization": used >= HIGH_UTILIZATION_RATIO * total > 0,
        "fragmentation_warning": fragmentation > _HIGH_FRAGMENTATION,
    }
    advice = (
        f"Allocations refused on {name}: {state.refusals}. `tfmemprof run` shows what filled it.",
        f"{size(used)} of {size(total)} is in use on {name}. `tfmemprof run` shows which lines hold it.",
        f"{fragmentation:.0%} of the pool's free bytes lie outside its largest free block. Keep shapes the same.",
    )
    summary = {
        "backend": utils.get_backend_info()["runtime_backend"],
        "allocated_bytes": state.bytes,
        "reserved_bytes": reserved,
        "peak_bytes": state.peak_bytes,
        "total_bytes": total,
        "allocator_gap_bytes": reserved - state.bytes,
        "utilization_ratio": used / total if total else 0.0,
        "fragmentation_ratio": fragmentation,
        "num_ooms": state.refusals,
        "risk_flags": risks,
        "suggestions": [text for text, holds in zip(advice, risks.values(), strict=True) if holds],
    }
    return summary, any(risks.values())


def _new_folder(output: str | None) -> Path:
    parent = Path(output or ".").absolute()
    if not parent.exists():
        parent.mkdir(parents=True)
        return parent
    stem = f"stormlog-tensorflow-diagnose-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
    for number in itertools.count():
        with contextlib.suppress(FileExistsError):
            folder = parent / (f"{stem}-{number}" if number else stem)
            folder.mkdir()
            break
    return folder


def run_diagnose(
    output: str | None, device: str | None, duration: float, interval: float, command_line: str
) -> tuple[Path, int]:
    """The folder, and 0, 3 for a risk, or 1 if a file could not be written. OSError if it cannot make the folder."""
    name = _resolve(device)
    folder = _new_folder(output)
    session = sessions.new_session("tfmemprof diagnose", time.time(), sessions.identity(None, None, None, None))
    written: list[str] = []
    with signals_as_stop() as stop:
        timeline = _timeline(name, duration, interval, stop)
        summary, risk = build_diagnostic_summary(name)
        code, failure = _RISK_EXIT_CODE if risk else 0, {}
        contents = {
            "environment.json": collect_environment(name),
            "telemetry_timeline.json": timeline,
            "diagnostic_summary.json": summary,
            "report.json": bundle.report(summary, session.session_id, code),
        }
        try:
            for file, content in contents.items():
                write_json(folder / file, content)
                written.append(file)
        except OSError as error:
            code, failure = 1, {"error": str(error)}
        session = dataclasses.replace(
            session, status="incomplete" if failure else "completed", ended_at_ns=time.time_ns()
        )
        command_line = _core.redact_command(command_line)
        try:
            write_json(folder / "manifest.json", bundle.manifest(session, command_line, written, code, risk) | failure)
        except OSError:
            code = 1
    return folder, code
