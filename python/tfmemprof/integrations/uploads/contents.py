"""The upload of each command. `track` and `diagnose` keep stormlog's keys, which users' dashboards read."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfmemprof import _core
from tfmemprof.formats.inputs import summary_of
from tfmemprof.formats.json_data import plain
from tfmemprof.formats.text import MIB
from tfmemprof.integrations.uploads.upload import Table, Upload
from tfmemprof.report.timeline import timeline_of

_MOST_ROWS = 250
_STATISTICS = {
    **{name: name for name in ("total_events", "tracking_duration_seconds", "session_status")},
    **{name: name for name in ("history_retained_events", "history_dropped_events")},
    **{name: name for name in ("collector_health_status", "collector_last_error")},
    **{f"sink_{name}": name for name in ("rollover_count", "pruned_segment_count", "pruned_bytes")},
    **{f"sink_{name}": f"final_{name}" for name in ("retained_files", "retained_bytes")},
}
_DIAGNOSED = (
    "allocated_bytes",
    "reserved_bytes",
    "peak_bytes",
    "total_bytes",
    "utilization_ratio",
    "fragmentation_ratio",
    "num_ooms",
)


def _table(rows: Iterable[Any], columns: str) -> Table:
    kept = [row if isinstance(row, dict) else plain(row) for row in list(rows)[:_MOST_ROWS]]
    return {column: [row[column] for row in kept] for column in columns.split()}


def _add(upload: Upload, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if value is not None:
            is_figure = isinstance(value, int | float) and not isinstance(value, bool)
            (upload.figures if is_figure else upload.labels)[f"{upload.project}_{name}"] = value


def _thinned(points: list[Any]) -> list[Any]:
    return points[:: math.ceil(len(points) / _MOST_ROWS) or 1]


def _of_session(command: str, session: Mapping[str, Any]) -> Upload:
    upload = Upload("stormlog", command, session["session_id"], session["job_id"])
    named = {"session_id": "session_id", "session_source": "source", "session_status": "status"}
    named |= {name: name for name in ("rank", "local_rank", "world_size", "job_id")}
    upload.labels = {f"stormlog_{name}": session[key] for name, key in named.items() if session[key] is not None}
    return upload


def _largest_tensors(summary: _core.Summary) -> Table:
    rows = ({**plain(row), "device": device.device} for device in summary.devices for row in device.at_peak[:50])
    return _table(rows, "device bytes count op dtype layer role file line")


def of_tracking(tracker: Any, result: Any, output: str, sink: str | None) -> Upload:
    from tfmemprof.report.interactive import timeline_figure

    upload = _of_session("tfmemprof-track", vars(tracker.get_session_summary()))
    statistics = tracker.get_statistics()
    samples = _thinned([event for event in result.events if event["event_type"] == "sample"])
    _add(upload, {name: statistics[key] for name, key in _STATISTICS.items()})
    _add(upload, {"backend": "tensorflow", "output_file": os.path.basename(output), "chart_point_count": len(samples)})
    _add(upload, {"peak_memory_bytes": round(result.peak_memory * MIB), "alert_count": len(result.alerts_triggered)})
    rows = [
        {
            "elapsed_seconds": (event["timestamp_ns"] - samples[0]["timestamp_ns"]) / 1e9,
            **{name: event[f"allocator_{name}"] for name in ("allocated_bytes", "reserved_bytes", "change_bytes")},
            "device_used_bytes": event["device_used_bytes"],
        }
        for event in samples
    ]
    upload.series = [{f"stormlog_timeline_{name}": value for name, value in row.items()} for row in rows]
    upload.tables["stormlog_memory_timeline_table"] = _table(rows, " ".join(rows[0]) if rows else "")
    if rows:
        lines = "elapsed_seconds allocated_bytes reserved_bytes device_used_bytes"
        upload.charts["stormlog_memory_timeline_plot"] = _table(rows, lines)
        upload.pages["stormlog_tracking_dashboard"] = timeline_figure(timeline_of(result)).to_html()
    upload.tables["stormlog_alerts"] = _table(result.alerts_triggered, "timestamp memory_mb threshold_mb message")
    upload.artifacts = {"stormlog-track-output": output} | (
        {"stormlog-telemetry-sink": sink} if sink and os.path.isdir(sink) else {}
    )
    if summary := summary_of(result):
        upload.attribution["stormlog_tensor_attribution"] = _largest_tensors(summary)
    return upload


def of_bundle(folder: Path) -> Upload:
    manifest, found = (json.loads((folder / f"{name}.json").read_text()) for name in ("manifest", "diagnostic_summary"))
    upload = _of_session("tfmemprof-diagnose", manifest["session"])
    _add(
        upload,
        {name: found[name] for name in _DIAGNOSED} | {f"risk_{key}": on for key, on in found["risk_flags"].items()},
    )
    _add(upload, {"artifact_dir": folder.name} | {name: manifest[name] for name in ("risk_detected", "exit_code")})
    advice = found["suggestions"]
    upload.tables["stormlog_diagnostic_suggestions"] = {"index": list(range(1, len(advice) + 1)), "suggestion": advice}
    upload.artifacts = {"stormlog-diagnose": str(folder)}
    return upload


def of_run(summary: _core.Summary, capture: str, page: str | None) -> Upload:
    upload = Upload("tfmemprof", "tfmemprof-run", os.urandom(4).hex(), summary.job)
    upload.exit_code = (summary.exit_code or 1) if summary.failure else 0
    keys = ("status", "exit_code", "source", "duration_seconds")
    _add(upload, {key: plain(getattr(summary, key)) for key in keys} | plain(summary.verdicts))
    _add(upload, {"program": summary.command, "peak_rss_bytes": summary.process.peak_rss_bytes})
    # Each device's largest allocator comes last, and stays.
    for device in reversed(summary.devices):
        _add(
            upload,
            {f"peak_bytes_{device.device.strip('/').replace(':', '_').replace('?', 'x').lower()}": device.peak_bytes},
        )
    timeline = summary.process.timeline
    points = _thinned(list(zip(timeline.seconds, timeline.rss_bytes, strict=True)))
    upload.series = [{"tfmemprof_seconds": time, "tfmemprof_rss_bytes": level} for time, level in points]
    upload.tables["tfmemprof_findings"] = _table(
        summary.findings, "verdict kind bytes file line description recommendation"
    )
    upload.tables["tfmemprof_remedies"] = _table(
        summary.remedies, "kind target saves_bytes basis effect file line change"
    )
    upload.attribution["tfmemprof_tensors_at_peak"] = _largest_tensors(summary)
    upload.pages = {"tfmemprof_report": Path(page).read_text("utf-8")} if page else {}
    upload.artifacts = {"tfmemprof-capture": capture}
    return upload
