"""A job that failed says why, gets no all-clear, passes no gate and gives no plan."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from jobs import MIB

NO_STEP = "before any step ran."
FAILURES = {
    "import keras_cv_missing": "exited with status 1 (ModuleNotFoundError: No module named 'keras_cv_missing')",
    "def broken(:": "exited with status 1 (SyntaxError: invalid syntax (job.py, line 2))",
    "sys.exit(3)": "exited with status 3",
    "sys.exit('no data')": "exited with status 1 (SystemExit: no data)",
    "raise SystemExit('no data')": "exited with status 1 (SystemExit: no data)",
    "sys.exit(OSError('no disk'))": "exited with status 1 (OSError: no disk)",
    "try: {}['key']\nexcept KeyError: sys.exit(2)": "exited with status 2 (KeyError: 'key')",
    "try: sys.exit('caught')\nexcept SystemExit as error: error.code\nos._exit(1)": "exited with status 1",
    "sys.last_value = ValueError('stale'); sys.exit(1)": "exited with status 1",
    "sys.excepthook = lambda *_: print('hook'); 1 / 0": "exited with status 1 (ZeroDivisionError: division by zero)",
    r"raise ValueError('Graph error:\n\n  File x\nthe \udc80 cause\nmore')": (
        r"exited with status 1 (ValueError: the \udc80 cause)"
    ),
    "raise ValueError('long ' + 'x' * 500)": "exited with status 1 (ValueError: long ...)",
    "raise type('Odd', (Exception,), {'__str__': lambda _: 1 / 0})": "exited with status 1 (Odd)",
    "raise KeyboardInterrupt": "was killed by SIGINT (KeyboardInterrupt)",
    "os.kill(os.getpid(), 15)": "was killed by SIGTERM",
    "os.abort()": "was killed by SIGABRT",
}


@pytest.mark.parametrize("source", FAILURES)
def test_the_first_line_says_why_and_the_programs_output_is_unchanged(job, source):
    job.write(f"import os, sys; assert sys.excepthook is sys.__excepthook__\n{source}\n")
    plain, done = job.python(), job.run()
    assert (done.returncode, done.stdout, done.stderr.startswith(plain.stderr)) == (
        plain.returncode,
        plain.stdout,
        True,
    )
    assert done.stderr.removeprefix(plain.stderr).splitlines()[1] == f"The job {FAILURES[source]} {NO_STEP}"


def test_a_failed_import_after_tensorflows_gets_no_all_clear(job, browser):
    done = job.write("import tensorflow\nimport keras_cv_missing").run()
    expected = f"The job {FAILURES['import keras_cv_missing']} {NO_STEP}"
    assert expected in done.stderr and "Nothing found" not in done.stderr
    summary = job.summary()
    assert (summary["failure"], summary["verdicts"]["leak"]) == (expected, None)
    assert summary["exception"] == {"type": "ModuleNotFoundError", "message": "No module named 'keras_cv_missing'"}
    page = browser.new_page()
    page.goto((job.folder / "job.html").as_uri())
    assert page.locator(".card").first.inner_text() == expected
    assert page.locator(".card.healthy").count() == 0


@pytest.mark.slow
def test_a_python_that_a_shell_started_says_why_it_failed(job):
    job.write("import tensorflow\nimport keras_cv_missing")
    done = job.tfmemprof("run", "-o", "job.tfmem", "--", "sh", "-c", f"{sys.executable} job.py; exit $?")
    assert f"The job {FAILURES['import keras_cv_missing']} {NO_STEP}" in done.stderr


@pytest.mark.parametrize(("ending", "status"), [("raise SystemExit(3)", 3), ("sys.exit('why')", 1), ("1 / 0", 1)])
def test_the_exit_status_is_known_without_the_c_library(job, ending, status):
    done = job.write(f"""
        import atexit, sys
        from tfmemprof.launch import exit_reason
        exit_reason.install_exit_hook()
        atexit.register(lambda: print(exit_reason.predict_returncode()))
        {ending}
    """).python()
    assert (done.returncode, done.stdout) == (status, f"{status}\n")


def record_samples(job, name, size, ending="", device="/GPU:0"):
    job.write(f"""
        import os
        from tfmemprof import _core
        for index in range(100):
            _core.record_sample("test", "{device}", {size} + index % 2)
        {ending}
    """)
    job.tfmemprof("run", "-o", name, "job.py")


def test_no_gate_passes_on_an_incomplete_run(job):
    record_samples(job, "old", 100 * MIB)
    record_samples(job, "smaller", 10 * MIB)
    record_samples(job, "crashed", 10 * MIB, "raise ValueError('bad shape')")
    record_samples(job, "killed", 10 * MIB, "os.kill(os.getpid(), 9)")
    record_samples(job, "on the CPU", 10 * MIB, device="/CPU:0")
    (job.folder / "truncated").write_bytes((job.folder / "smaller").read_bytes()[:-20])
    reasons = {
        "crashed": "it exited with status 1 (ValueError: bad shape)",
        "killed": "it was killed by SIGKILL",
        "on the CPU": "it has no tensor on /GPU:0, which OLD used",
        "truncated": "its capture lacks a part of the run",
    }
    for name, reason in reasons.items():
        done = job.tfmemprof("diff", "old", name, "--fail-above", "1GiB")
        assert (done.returncode, done.stdout.startswith(f"NEW is incomplete: {reason}")) == (4, True), done
        assert "%" not in done.stdout and " -" not in done.stdout
    assert job.tfmemprof("diff", "old", "crashed", "--fail-on-leak").returncode == 4
    assert job.tfmemprof("diff", "crashed", "crashed", "--fail-above", "5%").returncode == 4
    ungated = job.tfmemprof("diff", "crashed", "smaller", "--json")
    diff = json.loads(ungated.stdout)
    assert (ungated.returncode, diff["new_incomplete_because"]) == (0, None)
    assert diff["old_incomplete_because"].startswith(reasons["crashed"])
    assert job.tfmemprof("diff", "old", "smaller", "--fail-above", "5%").returncode == 0

    analysis = job.tfmemprof("analyze", "--input", "crashed", "--detect-leaks", "--optimize").stdout
    assert analysis.startswith("The job exited with status 1") and "/10" not in analysis
    (job.folder / "workers").mkdir()
    for name in ("old", "crashed"):
        shutil.copy(job.folder / name, job.folder / "workers")
    together = job.summary("workers")
    assert (together["failure"].startswith("Worker crashed exited"), together["verdicts"]["leak"]) == (True, None)


def test_diff_fails_when_only_new_ran_out_of_memory(job):
    job.simulate((Path(__file__).with_name("safety_cases") / "attention_length.py").read_text(), "256", cards="2GiB")
    job.capture.rename(job.folder / "old.tfmem")
    failure = job.simulate(None, "2048", cards="2GiB")["failure"]
    assert "(ResourceExhaustedError: OOM when allocating" in failure and failure.endswith("before any step completed.")
    done = job.tfmemprof("diff", "old.tfmem", "job.tfmem", "--fail-above", "10%")
    assert done.returncode == 4
    assert done.stdout.startswith("NEW is incomplete: it ran out of memory on /GPU:0, where it needs at least 4.")
    assert "above the limit" in done.stdout and "%" not in done.stdout


@pytest.mark.slow
def test_plan_and_diff_refuse_a_run_that_stopped_before_its_peak(job):
    job.write("""
        import sys
        import tensorflow as tf
        step = tf.function(lambda x: tf.reduce_sum(tf.tile(x, [50, 1])))
        for _ in range(20):
            step(tf.ones([int(sys.argv[1]), 300]))
        exec(sys.argv[2])
    """)
    for name, batch, ending in (("8", 8, ""), ("crashed", 16, "1 / 0"), ("stopped", 16, "raise KeyboardInterrupt")):
        job.tfmemprof("run", "-o", name, "job.py", str(batch), ending)
    done = job.tfmemprof("plan", "8:8", "crashed:16", "--memory", "1GiB")
    assert done.returncode == 5 and "(ZeroDivisionError: division by zero) after 20 steps" in done.stderr
    assert job.tfmemprof("plan", "8:8", "stopped:16", "--memory", "1GiB").returncode == 0
    job.tfmemprof("run", "--steps", "3", "-o", "limited", "job.py", "8", "")
    done = job.tfmemprof("diff", "8", "limited", "--fail-above", "50%")
    assert done.returncode == 4 and "a step limit ended it after 3 steps, and the other ran 20" in done.stdout


@pytest.mark.slow
def test_memory_that_is_never_touched_hides_no_peak_of_tensors(job):
    summary = job.profile("""
        import numpy as np
        import tensorflow as tf
        untouched = np.zeros(2**32, np.uint8)
        del untouched
        tf.reduce_sum(tf.fill([2**26], 1.0))  # peak
    """)
    assert [finding["line"] for finding in summary["findings"] if finding["verdict"] == "peak"] == [job.line("peak")]
    assert "never resident, so its smaller peaks are unknown" in job.done.stderr
