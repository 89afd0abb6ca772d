"""Ordinary scripts whose dry run could lose data, with each mechanism, as root and as an ordinary user."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from dry_run.workspace import MECHANISMS_AND_USERS, on
from jobs import TFMEMPROF, wait_until

CASES = Path(__file__).with_name("safety_cases")
on_each_system = on(*MECHANISMS_AND_USERS)


def read_case(name):
    return (CASES / name).read_text()


@contextlib.contextmanager
def run_server(workspace, script, *arguments, ready_file):
    with subprocess.Popen([sys.executable, CASES / script, *arguments], cwd=workspace.job) as process:
        try:
            wait_until((workspace.job / ready_file).exists)
            yield process
        finally:
            process.kill()


@on_each_system
def test_a_checkpoint_and_predictions_survive(workspace):
    for name in "best.keras", "predictions.csv":
        (workspace.job / name).write_text("trained\n")
    assert "nan_count 1952" in workspace.run(read_case("overwrite_checkpoint.py"))
    workspace.assert_untouched()


@on_each_system
def test_an_open_output_file_survives_and_no_lock_file_stays(workspace):
    (workspace.job / "scores.csv").write_text("0,64.0\n")
    workspace.run(read_case("open_output_file.py"))
    assert "cut to 3 steps" in workspace.errors
    workspace.assert_untouched()


@on_each_system
def test_results_are_not_published(workspace):
    (workspace.home / ".keras/models").mkdir(parents=True)
    (workspace.home / ".keras/models/finetuned.keras").write_text("trained\n")
    # Each attempt to publish fails, so let the script go on to the next.
    source = read_case("publish_results.py")
    for statement in "requests.put(", "client.connect(":
        assert source.count(statement) == 1
    source = source.replace("requests.put(", "with suppress(OSError): requests.put(")
    source = source.replace("with socket.socket(", "with suppress(OSError), socket.socket(")
    with run_server(workspace, "results_server.py", ready_file="port"):
        wait_until(lambda: (workspace.job / "port").read_text())
        workspace.run(f"from contextlib import suppress\n{source}")
        workspace.assert_untouched()
    assert not (workspace.job / "requests.log").exists()
    assert workspace.errors.count("the dry run blocked a connection") == 2


TASKS = {
    "python": [sys.executable, "-c", "open('kept', 'w').write('0.0')"],
    # It loads the stub driver, and has none of our Python code.
    "native": [sys.executable, "-S", "-I", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1'); open('kept', 'w')"],
}


@on_each_system
@pytest.mark.parametrize(
    ("task", "options"), [("python", []), ("python", ["--allow-network"]), ("native", ["--allow-network", "--gpu=t4"])]
)
def test_a_task_that_a_daemon_starts_does_not_run(workspace, task, options):
    with run_server(workspace, "task_daemon.py", "serve", ready_file="daemon.sock") as daemon:
        process = workspace.start(read_case("task_daemon.py"), *TASKS[task], options=options)
        errors = process.communicate()[1]
        if options:
            assert daemon.wait(60) == 0
        else:
            assert daemon.poll() is None and "pass --allow-network" in errors
    assert (workspace.job / "kept").read_text() == "old\n"


@pytest.mark.parametrize("task", TASKS)
def test_a_process_outside_the_sandbox_says_why_it_exits(workspace, task):
    process = workspace.start(
        "import json, os; print(json.dumps(dict(os.environ)), flush=True); input()", options=["--gpu=t4"]
    )
    environment = json.loads(process.stdout.readline())
    done = subprocess.run(TASKS[task], env=environment, cwd=workspace.job, capture_output=True, text=True)
    process.communicate("\n")
    assert done.returncode == 126 and "outside" in done.stderr and "--allow-writes" in done.stderr


# The other scripts do not depend on the sandbox, and have default tests of their own. Here they run inside it.
in_each_sandbox = on(slow=MECHANISMS_AND_USERS)


@in_each_sandbox
@pytest.mark.parametrize("name", ["secret_in_key.py", "secret_in_source.py"])
def test_no_credential_is_stored(workspace, name):
    workspace.environment |= {"SERVICE_KEY": "FAKE_ENVIRONMENT_KEY", "USER_TEXT": "FAKE_USER_TEXT"}
    workspace.run(read_case(name), "--hf-token", "FAKE_OPTION", options=["--steps", "1000"])
    outputs = [(workspace.job / name).read_bytes() for name in ("job.tfmem", "job.html")]
    assert not any(b"FAKE_" in output for output in [*outputs, workspace.errors.encode()])


@in_each_sandbox
def test_a_job_that_waits_for_its_threads_ends(workspace):
    workspace.environment["TFMEMPROF_SAMPLED"] = "1"
    process = workspace.start(read_case("wait_for_threads.py"))
    printed, errors = process.communicate()
    assert process.returncode == 0 and printed.endswith("all threads ended\n"), errors


@in_each_sandbox
def test_diff_fails_if_the_new_job_runs_out_of_memory(workspace):
    for length, expected_status in ("256", 0), ("2048", 1):
        process = workspace.start(read_case("attention_length.py"), length, options=["--gpu=2GiB", f"-o{length}.tfmem"])
        errors = process.communicate()[1]
        assert process.returncode == expected_status, errors
    command = [*TFMEMPROF, "diff", "256.tfmem", "2048.tfmem", "--fail-above", "5%"]
    assert subprocess.run(command, cwd=workspace.job, capture_output=True).returncode == 4


@in_each_sandbox
def test_a_large_project_gets_its_summary(workspace):
    subprocess.run([sys.executable, CASES / "generate_large_project.py", workspace.job], check=True)
    workspace.run((workspace.job / "train.py").read_text())
    assert "To lower the peak" in workspace.errors
    workspace.assert_untouched()
