"""A tracker's phases: ledger scopes that nest on each thread and keep their metadata."""

import itertools
import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

from tfmemprof import _core
from tfmemprof._api.post_mortem import explain
from tfmemprof.formats.events import TrackerEvent
from tfmemprof.runtime import steps

_MOST_METADATA_BYTES = 64 * 1024


def _as_json(metadata: Mapping[str, Any] | None) -> str:
    if not metadata:
        return ""
    text = json.dumps(dict(metadata), default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    if len(text) > _MOST_METADATA_BYTES:
        raise ValueError(f"a phase's metadata may take {_MOST_METADATA_BYTES:,} bytes as JSON, not {len(text):,}")
    # NaN and the infinities are not JSON.
    return _core.redact_python(json.dumps(json.loads(text, parse_constant=str)))


class PhaseHandle:
    """An open phase. Close it, or use it in `with`."""

    def __init__(self, phases: "Phases", name: str, parent: "PhaseHandle | None", scope_id: str, metadata: str) -> None:
        self.name = name
        self.path: tuple[str, ...] = (*parent.path, name) if parent else (name,)
        self.scope_id = scope_id
        self.closed = False
        self._phases = phases
        self._thread = threading.get_ident()
        self._scope = 0
        self._facts = {
            "name": name,
            "path": list(self.path),
            "depth": len(self.path),
            "scope_id": scope_id,
            "parent_scope_id": parent.scope_id if parent else None,
            "thread_id": self._thread,
            "thread_name": threading.current_thread().name,
            **({"attributes": json.loads(metadata)} if metadata else {}),
        }

    @property
    def phase_path(self) -> str:
        return " / ".join(self.path)

    def close(self) -> None:
        self._phases.leave(self)

    def __enter__(self) -> "PhaseHandle":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None:
            explain(error, self._phases._native.recording)
        self.close()


class Phases:
    """Those of one session."""

    def __init__(self, native: _core.Tracker, session_id: str, mark: Callable[[TrackerEvent], None]) -> None:
        self._native = native
        self._session_id = session_id
        self._mark = mark
        self._lock = threading.RLock()
        self._open: dict[int, list[PhaseHandle]] = {}
        self._sequence = itertools.count(1)
        self._numbers = itertools.count(1)

    def _note(self, handle: PhaseHandle, action: str) -> None:
        facts = {"action": action, **handle._facts, "sequence": next(self._sequence)}
        self._mark(TrackerEvent(_core.now(), f"phase_{action}", f"Phase {action}ed: {handle.phase_path}", facts))

    def enter(self, name: str, metadata: Mapping[str, Any] | None) -> PhaseHandle:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"a phase needs a name that is not empty, not {name!r}")
        text = _as_json(metadata)
        if steps.waiting:
            steps.begin()
        with self._lock:
            stack = self._open.setdefault(threading.get_ident(), [])
            scope_id = f"{self._session_id}:{next(self._numbers)}"
            handle = PhaseHandle(self, _core.redact_text(name.strip()), stack[-1] if stack else None, scope_id, text)
            handle._scope = self._native.open_scope(handle.phase_path, text)
            stack.append(handle)
            self._note(handle, "enter")
        return handle

    def _close(self, handle: PhaseHandle) -> None:
        self._open[handle._thread].pop()
        if not self._open[handle._thread]:
            del self._open[handle._thread]
        handle.closed = True
        _core.close_scope(handle._scope)
        self._note(handle, "exit")

    def leave(self, handle: PhaseHandle) -> None:
        with self._lock:
            if handle.closed:
                return
            if handle._thread != threading.get_ident():
                raise RuntimeError(f"the phase {handle.phase_path!r} must be closed by the thread that opened it")
            if (innermost := self._open[handle._thread][-1]) is not handle:
                raise RuntimeError(f"phases close in reverse order: close {innermost.phase_path!r} first")
            self._close(handle)
        if steps.waiting:
            steps.end()

    def close_all(self) -> None:
        with self._lock:
            for stack in list(self._open.values()):
                while stack:
                    self._close(stack[-1])
