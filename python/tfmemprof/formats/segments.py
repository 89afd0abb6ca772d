"""A sink's folder: numbered files with one event a line, and the manifest that lists them and their sessions."""

import dataclasses
import json
import os
import re
import time
from pathlib import Path
from typing import Any

from tfmemprof.formats.files import write_json

MANIFEST = "manifest.json"
SCHEMA = 2
_FORMAT = "stormlog.append_only_telemetry_sink"
_NAME = re.compile(r"segment-(\d{6,})\.jsonl")


@dataclasses.dataclass
class Segment:
    filename: str
    event_count: int = 0
    size_bytes: int = 0
    closed: bool = False
    session_id: str | None = None


def _number(name: str) -> int:
    return int(match[1]) if (match := _NAME.fullmatch(name)) else 0


def _rows(manifest: Any, key: str, name: str) -> dict[str, dict[str, Any]]:
    rows = manifest.get(key)
    rows = rows if isinstance(rows, list) else []
    return {row[name]: row for row in rows if isinstance(row, dict) and isinstance(row.get(name), str)}


class Folder:
    """Goes on after what an earlier writer left, however that ended. Methods raise OSError."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        manifest = self._read_manifest()
        self.sessions = _rows(manifest, "sessions", "session_id")
        for session in self.sessions.values():
            if session.get("status") == "running":
                session.update(status="interrupted", ended_at_ns=time.time_ns())
        listed = _rows(manifest, "segments", "filename")
        names = sorted((path.name for path in root.iterdir() if _number(path.name)), key=_number)
        self.segments = [self._left_over(name, listed.get(name, {})) for name in names]
        self._last_number = max(map(_number, [*names, *listed]), default=0)

    def _read_manifest(self) -> Any:
        path = self.root / MANIFEST
        content = path.read_bytes() if path.exists() else b""
        try:
            manifest = json.loads(content)
        except (ValueError, RecursionError):
            # A truncated manifest of a sink is rebuilt from the segments.
            manifest = {"format": _FORMAT} if not content.strip() or _FORMAT.encode() in content else None
        if not isinstance(manifest, dict) or manifest.get("format", "segments" in manifest and _FORMAT) != _FORMAT:
            raise FileExistsError(f"{path} is not a sink's; choose another folder")
        return manifest

    def _left_over(self, name: str, listed: dict[str, Any]) -> Segment:
        segment = Segment(name, closed=True, session_id=listed.get("session_id"))
        path = self.root / name
        if listed.get("size_bytes") == path.stat().st_size and isinstance(listed.get("event_count"), int):
            return dataclasses.replace(segment, event_count=listed["event_count"], size_bytes=listed["size_bytes"])
        with path.open("r+b") as file:
            for line in file:
                if line.endswith(b"\n"):
                    segment.event_count += bool(line.strip())
                    segment.size_bytes += len(line)
            file.truncate(segment.size_bytes)
        return segment

    def append(self, lines: list[bytes], session: str | None) -> Segment:
        """All of them or none."""
        if not self.segments or self.segments[-1].closed:
            self._last_number += 1
            self.segments.append(Segment(f"segment-{self._last_number:06}.jsonl", session_id=session))
        segment = self.segments[-1]
        with (self.root / segment.filename).open("ab", buffering=0) as file:
            before = file.tell()
            try:
                rest = memoryview(b"".join(lines))
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file)
            except BaseException:
                file.truncate(before)
                raise
            segment.size_bytes = file.tell()
        segment.event_count += len(lines)
        return segment

    def remove_oldest(self) -> Segment:
        (self.root / self.segments[0].filename).unlink(missing_ok=True)
        return self.segments.pop(0)

    def size(self) -> int:
        return sum(segment.size_bytes for segment in self.segments)

    def write_manifest(self) -> None:
        sessions, segments = list(self.sessions.values()), list(map(dataclasses.asdict, self.segments))
        write_json(
            self.root / MANIFEST,
            {"schema_version": SCHEMA, "format": _FORMAT, "sessions": sessions, "segments": segments},
        )
