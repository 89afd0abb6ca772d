"""Runs the rehearsals that the core's `advise` asks for, and shows how far they are."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from tfmemprof import _core, patches
from tfmemprof.cli._program import Program
from tfmemprof.formats import families
from tfmemprof.formats.text import cut, printable
from tfmemprof.launch import aftermath, dry_run, job, simulated_gpu
from tfmemprof.launch.isolation import Isolation

BATCH_MARK = "{batch}"
_TAIL_BYTES = 2**16


def _last_words(log: str) -> str:
    with open(log, "rb") as file:
        file.seek(max(os.path.getsize(log) - _TAIL_BYTES, 0))
        text = re.sub(r"\x1b\[[\d;]*m", "", file.read().decode(errors="replace"))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    errors = [at for at, line in enumerate(lines) if re.match(r"[\w.]*(Error|Exception)\b", line)]
    words = lines[errors[-1] : errors[-1] + 2] if errors else lines[-1:]
    return cut(_core.redact_text(" ".join(words)), 300).rstrip(".")


def _run_to_its_end(launch: dry_run.Launch, log: str) -> int:
    """Nothing of the job outlives this call."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            launch.command,
            env=launch.environment,
            close_fds=False,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        # Not `process.wait`, since a dry run adopts the job's daemons.
        while (ended := os.wait())[0] != process.pid:
            pass
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        return process.returncode
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Rehearsals:
    def __init__(
        self, program: Program, cards: Sequence[simulated_gpu.Card], isolation: Isolation, folder: str
    ) -> None:
        self._program, self._cards, self._isolation, self._folder = program, cards, isolation, folder
        self._sources: _core.SourceFacts | None = None
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._count = 0

    def can_patch(self, sources: _core.SourceFacts, edits: Sequence[_core.EditEntry]) -> bool:
        """Only in a view of its own can the job see other files than the user does."""
        self._sources = sources
        return self._isolation is not Isolation.NONE and bool(patches.rewrites(sources, edits, is_rehearsed=True))

    def _simulation(self, trial: _core.Trial) -> dict[str, str]:
        if not self._cards:
            return {}
        if trial.card_bytes is None:
            return simulated_gpu.settings(self._cards, os.environ)
        cards = [card._replace(memory_bytes=trial.card_bytes) for card in self._cards]
        # Otherwise TensorFlow's table of the whole pool takes gigabytes of the host.
        return simulated_gpu.settings(cards, os.environ) | {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}

    def _run(self, trial: _core.Trial, stem: str) -> None:
        arguments = self._program.arguments
        if trial.batch is not None:
            arguments = [word.replace(BATCH_MARK, str(trial.batch)) for word in arguments]
        command = [*self._program.python, *arguments]
        if self._sources and (rewrites := patches.rewrites(self._sources, trial.edits, is_rehearsed=True)):
            command = dry_run.substitute_files(command, {file.path: file.new for file in rewrites}, f"{stem}.json")
        how = job.Recorded(f"{stem}.tfmem", job.new_name(), trial.steps, samples_heap=False)
        capture = _core.CaptureFile.create(how.capture, replace=False)
        variables = job.variables(arguments, how, starts_python=False) | self._simulation(trial)
        oom_kills = _core.oom_kill_count()
        with job.prepare_launch(command, variables, how.capture, self._isolation) as launch:
            returncode = _run_to_its_end(launch, f"{stem}.log")
        oom_kills = max(_core.oom_kill_count() - oom_kills, 0)
        capture.seal(returncode, oom_kills)
        aftermath.settle(how.capture, how.job, job.command_line(arguments), returncode, oom_kills)

    def rehearse(self, trial: _core.Trial) -> tuple[str, str]:
        self._count += 1
        stem, start = os.path.join(self._folder, str(self._count)), time.monotonic()
        title = Text(printable(f"Dry run {self._count}: {trial.purpose}"))
        with self._console.status(title):
            self._run(trial, stem)
        self._console.print(title + f" ({time.monotonic() - start:.0f} s)", style="dim")
        family = families.read_family(f"{stem}.tfmem")
        return family.shown_capture if family else f"{stem}.tfmem", _last_words(f"{stem}.log")
