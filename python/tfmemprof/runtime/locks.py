"""A lock that a forked child can take, though the thread that held it did not come along."""

import os
import threading


def fork_safe() -> "threading.RLock":
    """For a module's own lock, which lasts as long as the process."""
    lock = threading.RLock()

    def free_if_orphaned() -> None:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # type: ignore[attr-defined]

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=free_if_orphaned)
    return lock
