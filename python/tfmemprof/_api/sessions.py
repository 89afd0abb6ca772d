"""Who a tracker is among the workers of a job, and one start-to-stop run of it."""

import os
import socket
import uuid
from dataclasses import dataclass
from typing import Any

_RANK_VARIABLES = (
    ("RANK", "LOCAL_RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"),
)


def _ranks_from_environment() -> tuple[int, int, int]:
    for rank, local_rank, world_size in _RANK_VARIABLES:
        values = [os.environ.get(name, "").strip() for name in (rank, local_rank, world_size)]
        if values[0].isdecimal() and values[2].isdecimal():
            return int(values[0]), int(values[1] if values[1].isdecimal() else values[0]), int(values[2])
    return 0, 0, 1


def identity(job_id: str | None, rank: int | None, local_rank: int | None, world_size: int | None) -> dict[str, Any]:
    """Arguments win over the launcher's environment variables."""
    given = {"rank": rank, "local_rank": local_rank, "world_size": world_size}
    ranks = {
        name: found if value is None else int(value)
        for (name, value), found in zip(given.items(), _ranks_from_environment(), strict=True)
    }
    if ranks["world_size"] < 1:
        raise ValueError(f"world_size must be > 0, not {ranks['world_size']}")
    for name in ("rank", "local_rank"):
        if not 0 <= ranks[name] < ranks["world_size"]:
            raise ValueError(f"{name} must be >= 0 and < world_size ({ranks['world_size']}), not {ranks[name]}")
    job_id = job_id or os.environ.get("TORCHELASTIC_RUN_ID") or os.environ.get("SLURM_JOB_ID") or None
    return {"job_id": job_id, **ranks}


def nanoseconds(unix_seconds: float) -> int:
    return round(unix_seconds * 1e6) * 1000


@dataclass(frozen=True)
class SessionSummary:
    session_id: str
    status: str
    started_at_ns: int
    ended_at_ns: int | None
    host: str
    pid: int
    job_id: str | None
    rank: int
    local_rank: int
    world_size: int
    source: str


def new_session(source: str, start: float, who: dict[str, Any]) -> SessionSummary:
    host, pid = socket.gethostname(), os.getpid()
    return SessionSummary(str(uuid.uuid4()), "running", nanoseconds(start), None, host, pid, source=source, **who)
