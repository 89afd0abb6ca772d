"""Stands for a child towards the outside: each signal reaches it exactly once, and we stop when it does.

Needs `sigtimedwait`.
"""

import contextlib
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator

from tfmemprof import _core
from tfmemprof.launch.witness import Witness, stop_signal_of

_ALL = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
# What a person or a scheduler ends a command with. Any other signal was meant for the program.
_ENDS = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
# A sender that goes from process to process reaches the witness within this time.
_PATIENCE_SECONDS = 0.05
_SI_QUEUE = -1


def _send(child: int, info: signal.struct_siginfo) -> None:
    if info.si_code == _SI_QUEUE:
        import ctypes

        # `si_status` lies where the queued value does.
        ctypes.CDLL(None).sigqueue(child, info.si_signo, ctypes.c_void_p(info.si_status))
    else:
        with contextlib.suppress(PermissionError):
            os.kill(child, info.si_signo)


def _discard_pending() -> None:
    while signal.sigtimedwait(_ALL, 0) is not None:
        pass


def _reap_orphans(child: int) -> None:
    """A dry run adopts the job's daemons."""
    while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid != child:
        os.waitpid(ended.si_pid, 0)


def _cancels(new: int, old: int) -> bool:
    """As the kernel has it for pending signals."""
    return (new == signal.SIGCONT and old in _STOPS) or (new in _STOPS and old == signal.SIGCONT)


class Relay:
    """Needs every signal blocked."""

    def __init__(self, witness: Witness, restore_signals: Callable[[], None]) -> None:
        self._witness = witness
        self._restore_signals = restore_signals

    def run_job(self, command: list[str], environment: dict[str, str]) -> int:
        parent = os.getpid()

        def prepare() -> None:
            _core.die_with_parent(parent)
            self._restore_signals()

        job = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
        job.returncode = self._wait_for(job.pid)
        return job.returncode

    def run_apart(self, work: Callable[[], None]) -> int:
        _discard_pending()
        parent = os.getpid()
        if child := os.fork():
            return self._wait_for(child)
        try:
            _core.die_with_parent(parent)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Its core would overwrite the program's.
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDS | _STOPS)
            work()
        finally:
            os._exit(0)

    def _is_from_outside(self, info: signal.struct_siginfo) -> bool:
        is_news_of_a_child = info.si_signo == signal.SIGCHLD and info.si_code > 0
        return not is_news_of_a_child and info.si_pid not in (os.getpid(), self._witness.pid)

    def _has_reached(self, child: int, info: signal.struct_siginfo) -> bool:
        # A child that has made a group of its own would, in our place, have been this one's leader.
        return self._witness.got_too(info) and not (os.getpgrp() == os.getpid() != os.getpgid(child))

    def _stop_with(self, child: int, number: int) -> None:
        """So that the shell takes the terminal back."""
        self._witness.wake_us_with(child)
        _core.stop_self(number)

    def _wait_for(self, child: int) -> int:
        held: list[tuple[float, signal.struct_siginfo]] = []
        while not (ending := os.waitpid(child, os.WNOHANG))[0]:
            _reap_orphans(child)
            # Never with a timeout: if we are stopped for longer than that, Python returns garbage.
            info = signal.sigtimedwait(_ALL, 0)
            if info is None and not held:
                if number := stop_signal_of(child):
                    self._stop_with(child, number)
                    continue
                info = signal.sigwaitinfo(_ALL)
            if info is not None:
                if self._is_from_outside(info):
                    held = [entry for entry in held if not _cancels(info.si_signo, entry[1].si_signo)]
                    if not self._has_reached(child, info):
                        held.append((time.monotonic() + _PATIENCE_SECONDS, info))
            elif time.monotonic() < held[0][0]:
                time.sleep(_PATIENCE_SECONDS / 10)
            elif not self._has_reached(child, info := held.pop(0)[1]):
                _send(child, info)
        return os.waitstatus_to_exitcode(ending[1])


@contextlib.contextmanager
def relaying(command: list[str]) -> Iterator[Relay]:
    """No signal that can be blocked ends this process meanwhile."""
    # With SIGCHLD ignored, the kernel would discard the child's exit status.
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ALL)

    def restore_signals() -> None:
        signal.signal(signal.SIGCHLD, on_child or signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        with contextlib.closing(Witness(command)) as witness:
            yield Relay(witness, restore_signals)
    finally:
        _discard_pending()  # Meant for the program, which has ended.
        restore_signals()
