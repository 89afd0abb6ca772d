"""The `report.json` and `manifest.json` of a `diagnose` folder, as stormlog's readers expect them."""

import dataclasses
from datetime import datetime, timezone
from typing import Any

from tfmemprof import __version__

MANIFEST_VERSION = 2
_ARTIFACTS: list[dict[str, Any]] = [
    {"kind": "environment", "path": "environment.json"},
    {"kind": "telemetry_timeline", "path": "telemetry_timeline.json"},
    {"kind": "diagnose_summary", "path": "diagnostic_summary.json"},
    {"kind": "report", "path": "report.json", "format": "stormlog.report", "schema_version": 1},
    {"kind": "diagnose_manifest", "path": "manifest.json", "schema_version": MANIFEST_VERSION},
]
_FLAGS = {
    "oom_occurred": ("oom", "critical", "An allocation was refused", "num_ooms"),
    "high_utilization": ("high_utilization", "warning", "Memory is nearly full", "utilization_ratio"),
    "fragmentation_warning": ("fragmentation", "warning", "The pool is fragmented", "fragmentation_ratio"),
}


def _now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def report(summary: dict[str, Any], session_id: str, exit_code: int) -> dict[str, Any]:
    findings = [
        {
            "id": f"diagnose.{flag}",
            "kind": kind,
            "severity": severity,
            "title": title,
            "metrics": {metric: summary[metric]},
            "evidence": [
                {"kind": "diagnose_summary", "path": "diagnostic_summary.json", "pointer": f"/risk_flags/{flag}"}
            ],
        }
        for flag, (kind, severity, title, metric) in _FLAGS.items()
        if summary["risk_flags"][flag]
    ]
    verdict = "; ".join(str(finding["title"]) for finding in findings) or "No memory risk detected"
    return {
        "schema_version": 1,
        "format": "stormlog.report",
        "report_kind": "diagnose",
        "generated_at_utc": _now(),
        "tool": {"name": "tfmemprof", "command": "diagnose", "version": __version__},
        "verdict": {"status": "findings" if findings else "pass", "exit_code": exit_code, "summary": verdict},
        "findings": findings,
        "metrics": {key: value for key, value in summary.items() if key.endswith(("_bytes", "_ratio", "_ooms"))},
        "artifacts": _ARTIFACTS,
        "recommendations": summary["suggestions"],
        "session_id": session_id,
        "run_id": None,
        "payload": {"backend": summary["backend"], "risk_flags": summary["risk_flags"]},
    }


def manifest(session: Any, command_line: str, files: list[str], exit_code: int, risk: bool) -> dict[str, Any]:
    return {
        "schema_version": MANIFEST_VERSION,
        "version": MANIFEST_VERSION,
        "created_iso": _now(),
        "command_line": command_line,
        "files": [*files, "manifest.json"],
        "exit_code": exit_code,
        "risk_detected": risk,
        "session_id": session.session_id,
        "session_status": session.status,
        "session": dataclasses.asdict(session),
    }
