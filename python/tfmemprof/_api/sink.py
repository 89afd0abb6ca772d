"""Writes events to a folder as they come, and keeps that within bounds."""

import dataclasses
import json
import logging
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfmemprof import _core
from tfmemprof._api import sessions
from tfmemprof.formats import rollups
from tfmemprof.formats.segments import Folder

_log = logging.getLogger("tfmemprof.telemetry_sink")
COUNTERS = ("rollover_count", "pruned_segment_count", "pruned_bytes", "final_retained_files", "final_retained_bytes")


@dataclasses.dataclass
class TelemetrySinkConfig:
    root_dir: Path
    flush_every_events: int = 50
    flush_every_seconds: float = 2.0
    rollover_max_bytes: int = 64 * 2**20
    rollover_max_events: int = 10_000
    retention_max_files: int = 8
    retention_max_total_bytes: int = 512 * 2**20
    write_rollups: bool = True
    rollup_window_seconds: int = 60
    max_buffer_bytes: int | None = None
    failure_backoff_seconds: float = 1.0
    failure_backoff_max_seconds: float = 60.0

    def __post_init__(self) -> None:
        self.root_dir = Path(self.root_dir)
        for name, value in vars(self).items():
            if name not in ("root_dir", "write_rollups") and value is not None and not value > 0:
                raise ValueError(f"{name} must be > 0, not {value!r}")
        for larger, smaller in (
            ("retention_max_total_bytes", "rollover_max_bytes"),
            ("failure_backoff_max_seconds", "failure_backoff_seconds"),
        ):
            if getattr(self, larger) < getattr(self, smaller):
                raise ValueError(f"{larger} must be >= {smaller}")


class AppendOnlyTelemetrySink:
    """A failed write warns once and is tried again, less and less often. Meanwhile events wait in memory, up to
    `max_buffer_bytes` or else one segment's size, and later ones are dropped and counted."""

    def __init__(self, config: TelemetrySinkConfig) -> None:
        self.config, self.root_dir = config, Path(config.root_dir)
        self._folder = Folder(self.root_dir)
        self._lock = threading.RLock()
        self._session: Any = None
        self._closing = threading.Event()
        self._waiting: list[bytes] = []
        self._counts = dict.fromkeys(COUNTERS[:3], 0)
        self._waiting_bytes = self._dropped = self._dropped_bytes = self._failures = self._failures_in_a_row = 0
        self._retry_at = 0.0
        self._last_error: str | None = None
        self._are_rollups_due = False
        if self._folder.segments or self._folder.sessions:
            self._store()

    def start_session(self, summary: Any = None) -> Any:
        """Returns the open session, which is the earlier one if there is one."""
        with self._lock:
            if self._session is None:
                self._session = summary or self._new_session()
                self._folder.sessions[self._session.session_id] = dataclasses.asdict(self._session)
                self._store()
                self._closing = threading.Event()
                threading.Thread(
                    target=self._flush_until, args=(self._closing,), name="tfmemprof-sink", daemon=True
                ).start()
            return self._session

    def current_session(self) -> Any:
        return self._session

    def append(self, record: Mapping[str, Any]) -> None:
        line = _core.redact_python(json.dumps(dict(record), sort_keys=True)).encode() + b"\n"
        with self._lock:
            session = self._session or self.start_session(self._new_session(record.get("session_id")))
            if record.get("session_id") not in (None, session.session_id):
                raise ValueError("the record's session_id does not match the active session; close that one first")
            room = self.config.max_buffer_bytes or max(self.config.rollover_max_bytes, 2**20)
            if self._waiting_bytes + len(line) > room:
                self.flush()
            if self._waiting_bytes + len(line) > room:
                self._dropped, self._dropped_bytes = self._dropped + 1, self._dropped_bytes + len(line)
                return
            self._waiting.append(line)
            self._waiting_bytes += len(line)
            if len(self._waiting) >= self.config.flush_every_events:
                self.flush()

    def flush(self, force: bool = False) -> None:
        """With `force`, also while it waits to try a failed write again."""
        with self._lock:
            if self._waiting and (force or time.monotonic() >= self._retry_at):
                self._store()

    def close(self, session_status: str = "completed") -> None:
        with self._lock:
            if self._session is not None:
                self._end_session(session_status)
            if self._are_rollups_due and self._folder.segments:
                try:
                    rollups.write(self._folder, self.config.rollup_window_seconds, self._counts)
                    self._are_rollups_due = False
                except (OSError, ValueError) as error:
                    if not self._failures:
                        _log.warning("telemetry rollup write failed (%s); the events are whole", error)

    def get_diagnostics(self) -> dict[str, int]:
        with self._lock:
            return {**self._counts, COUNTERS[3]: len(self._folder.segments), COUNTERS[4]: self._folder.size()}

    def failure_diagnostics(self) -> dict[str, int | str | None]:
        with self._lock:
            return {
                "buffered_records": len(self._waiting),
                "buffered_bytes": self._waiting_bytes,
                "dropped_records": self._dropped,
                "dropped_bytes": self._dropped_bytes,
                "flush_failures": self._failures,
                "consecutive_flush_failures": self._failures_in_a_row,
                "last_flush_error": self._last_error,
            }

    @staticmethod
    def _new_session(name: str | None = None) -> sessions.SessionSummary:
        session = sessions.new_session(
            "stormlog.telemetry_sink", time.time(), sessions.identity(None, None, None, None)
        )
        return dataclasses.replace(session, session_id=name or session.session_id)

    def _end_session(self, status: str) -> None:
        self._closing.set()
        self.flush(force=True)
        self._dropped += len(self._waiting)
        self._dropped_bytes += self._waiting_bytes
        self._waiting, self._waiting_bytes = [], 0
        for segment in self._folder.segments:
            segment.closed = True
        self._folder.sessions[self._session.session_id].update(status=status, ended_at_ns=time.time_ns())
        self._session = None
        self._store()

    def _flush_until(self, closing: threading.Event) -> None:
        while not closing.wait(min(self.config.flush_every_seconds, threading.TIMEOUT_MAX)):
            self.flush()

    def _write_waiting(self) -> None:
        config, folder = self.config, self._folder
        segment = folder.append(self._waiting, self._session.session_id)
        self._waiting, self._waiting_bytes = [], 0
        if segment.event_count >= config.rollover_max_events or segment.size_bytes >= config.rollover_max_bytes:
            segment.closed = True
            self._counts["rollover_count"] += 1
        while (
            len(folder.segments) > config.retention_max_files or folder.size() > config.retention_max_total_bytes
        ) and len(folder.segments) > 1:
            self._counts["pruned_bytes"] += folder.remove_oldest().size_bytes
            self._counts["pruned_segment_count"] += 1

    def _store(self) -> None:
        self._are_rollups_due = self.config.write_rollups
        try:
            if self._waiting:
                self._write_waiting()
            self._folder.write_manifest()
            self._failures_in_a_row, self._retry_at = 0, 0.0
        except OSError as error:
            if not self._failures:
                _log.warning(
                    "cannot write to the sink %s (%s); tracking goes on", self.root_dir, error.strerror or error
                )
            pause = self.config.failure_backoff_seconds * 2 ** min(self._failures_in_a_row, 32)
            self._retry_at = time.monotonic() + min(pause, self.config.failure_backoff_max_seconds)
            self._failures, self._failures_in_a_row = self._failures + 1, self._failures_in_a_row + 1
            self._last_error = f"{type(error).__name__}: {error}"
