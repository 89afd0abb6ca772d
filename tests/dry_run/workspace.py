"""A user's files, and dry runs among them on systems that offer one mechanism or another."""

import contextlib
import functools
import os
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from dry_run.system import USER
from jobs import TFMEMPROF
from tfmemprof.launch.confinement import landlock

HERE = Path(__file__).parent
SYSTEMS = {
    "overlay": "",
    "overlay alone": "no-landlock",
    "user's overlay": "user",
    "overlay without guard": "no-notification",
    "user's overlay without guard": "user,no-notification",
    "redirect": "no-namespaces",
    "user's redirect": "user,no-namespaces",
}


def on(*systems, slow=()):
    rare = [pytest.param(system, marks=pytest.mark.slow) for system in slow]
    return pytest.mark.parametrize("workspace", [*systems, *rare], indirect=True)


each_mechanism = on("overlay", "redirect")
MECHANISMS_AND_USERS = ("overlay", "user's overlay", "redirect", "user's redirect")


@functools.cache
def can(traits, *command):
    started = [sys.executable, HERE / "system.py", traits, *command]
    return subprocess.run(started, cwd=HERE, capture_output=True).returncode == 0


class Workspace:
    """A user's files: the job's directory, a home and another."""

    def __init__(self, root, traits):
        self.root, self.traits = root, traits
        self.job, self.home, self.scratch = root / "my job", root / "home", root / "t"
        files = "log.csv model.keras cut old.ckpt kept mode by-descriptor owned shell.log gone".split()  # noqa: SIM905
        for directory in ("runs", "best", "busy", "doomed", "moved"):
            files += [f"{directory}/file", f"{directory}/a/b/c/d/e/f/file"]
        for path in (*(self.job / name for name in files), self.home / ".config/settings", root / "elsewhere/file"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("old\n")
        (self.job / "link").symlink_to("log.csv")
        with contextlib.closing(sqlite3.connect(self.job / "trials.db")) as database:
            database.execute("create table trials (loss)")
        self.scratch.mkdir()
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("HF_", "KERAS_H", "XDG_"))},
            "HOME": str(self.home),
            "ELSEWHERE": str(root / "elsewhere"),
            "TMPDIR": str(self.scratch),
        }

    def state(self):
        def facts(path):
            status = path.lstat()
            if path in (self.job, self.scratch):
                return status.st_mode
            content = not path.is_symlink() and path.is_file() and path.read_bytes()
            return content, status.st_mode, status.st_uid, status.st_mtime_ns, status.st_ctime_ns

        ours = ("job.tfmem", "job.child-", "job.html")
        return {path: facts(path) for path in self.root.rglob("*") if not path.name.startswith(ours)}

    def start(self, source, *arguments, options=(), around=(), **streams):
        (self.job / "job.py").write_text(textwrap.dedent(source))
        if "user" in self.traits:
            for path in (self.root, *self.root.rglob("*")):
                os.lchown(path, USER, USER)
        self.before = self.state()
        run = [*TFMEMPROF, "run", "--steps", "3", "-o", "job.tfmem", *options, "job.py", *arguments]
        return subprocess.Popen(
            [sys.executable, HERE / "system.py", self.traits, *around, *run],
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
            cwd=self.job,
            env=self.environment,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, **options):
        """The job must succeed without a warning of ours. Returns what it printed."""
        process = self.start(*arguments, **options)
        printed, self.errors = process.communicate(timeout=300)
        assert process.returncode == 0 and "tfmemprof: warning" not in self.errors, self.errors
        return printed

    def assert_untouched(self):
        assert self.state() == self.before


def create_workspace(system, root):
    """Skips the test where this machine cannot imitate `system`."""
    traits = SYSTEMS[system]
    if "user" in traits and not can("user", "true"):
        pytest.skip("only root can become another user")
    if "no-namespaces" in traits:
        if obstacle := landlock.obstacle():
            pytest.skip(obstacle)
    elif not can(traits, "unshare", "-m", "true") and not can(traits, "unshare", "-Urm", "true"):
        pytest.skip("namespaces are not allowed here")
    return Workspace(root, traits)
