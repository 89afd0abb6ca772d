"""The totals that stormlog's `query` reads in place of a sink's events."""

import collections
import json
import time
from typing import Any

from tfmemprof import _core
from tfmemprof.formats import segments
from tfmemprof.formats.files import write_json
from tfmemprof.formats.json_data import plain

_FORMAT = "stormlog.telemetry_rollups"
_COUNTERS = ("allocator_allocated_bytes", "allocator_reserved_bytes", "device_used_bytes")


def _event_of(record: dict[str, Any]) -> _core.RollupEvent:
    metadata = record.get("metadata") or {}
    is_oom = not {"oom_reason", "oom_dump_path"}.isdisjoint(metadata)
    severity, health = (str(metadata.get(key) or "").strip().lower() for key in ("severity", "collector_health_status"))
    allocated, reserved, used = map(record.get, _COUNTERS)
    return _core.RollupEvent(
        record["timestamp_ns"],
        record["event_type"],
        record.get("rank", 0),
        record.get("local_rank", 0),
        record.get("world_size", 1),
        record.get("device_id"),
        allocated,
        reserved,
        used,
        severity,
        health,
        str(metadata.get("oom_dump_path") or "").strip() if is_oom else None,
    )


def _sessions_in(folder: segments.Folder, window_ns: int) -> list[dict[str, Any]]:
    owned = collections.defaultdict(list)
    for segment in folder.segments:
        owned[segment.session_id].append(folder.root / segment.filename)
    rolled = []
    for name, paths in owned.items():
        session = folder.sessions[name or ""]
        events: list[_core.RollupEvent] = []
        for path in paths:
            with path.open("rb") as lines:
                events += (_event_of(json.loads(line)) for line in lines if line.strip())
        totals = plain(_core.roll_up(events, session["started_at_ns"], session["ended_at_ns"], window_ns))
        sources = {"source_count": len(paths), "sources_loaded": list(map(str, paths)), "warnings": []}
        rolled.append({"session": session, **sources, **totals})
    return rolled


def write(folder: segments.Folder, window_seconds: float, counters: dict[str, int]) -> None:
    """Raises OSError, or ValueError if a record is no event of a known session."""
    path = folder.root / "rollups.json"
    if path.exists() and (content := path.read_bytes()).strip() and _FORMAT.encode() not in content:
        raise FileExistsError(f"{path} is not a sink's, and was not replaced")
    window_ns = min(max(round(window_seconds * 1e9), 1), 2**61)
    try:
        sessions = _sessions_in(folder, window_ns)
    except (AttributeError, KeyError, TypeError):
        raise ValueError("a record is no event of a session in the manifest") from None
    coverage = {
        "retained_segment_filenames": [segment.filename for segment in folder.segments],
        "retained_segment_count": len(folder.segments),
        "retained_event_count": sum(segment.event_count for segment in folder.segments),
        "retained_bytes": folder.size(),
        **{name: counters[name] for name in ("pruned_segment_count", "pruned_bytes")},
    }
    write_json(
        path,
        {
            "schema_version": 1,
            "format": _FORMAT,
            "generated_at_ns": time.time_ns(),
            "source_manifest": segments.MANIFEST,
            "source_manifest_schema_version": segments.SCHEMA,
            "window_duration_ns": window_ns,
            "coverage": coverage,
            "sessions": sessions,
        },
    )
