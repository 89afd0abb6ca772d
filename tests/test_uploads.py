"""W&B, offline, and MLflow with a local store."""

import json
import signal
import socket
import struct
import subprocess
import sys

import pytest

from jobs import MIB, TFMEMPROF

LEAKS = "import tensorflow as tf\nkept = [tf.fill([512, 512], 1.0) for _ in range(100)]\nraise SystemExit(7)\n"
TO_BOTH = ["--wandb", "--wandb-mode=offline", "--wandb-log-artifacts", "--wandb-log-attribution"]
TO_BOTH += [
    "--mlflow",
    "--mlflow-tracking-uri=sqlite:///mlflow.db",
    "--mlflow-log-artifacts",
    "--mlflow-log-attribution",
]


@pytest.fixture
def clients(job, monkeypatch):
    pytest.importorskip("wandb")
    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(job.folder / "home"))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    return pytest.importorskip("mlflow")


def logged(job, mlflow, experiment):
    """MLflow's run, and the names of the files that each got."""
    client = mlflow.MlflowClient(f"sqlite:///{job.folder}/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    (offline,) = job.folder.glob("wandb/offline-run-*")
    record = next(offline.glob("*.wandb")).read_bytes()
    assert all(key.encode() in record for key in run.data.metrics)
    return (
        run,
        {path.name: path for path in job.folder.glob("mlruns/**/*")},
        " ".join(path.name for path in offline.glob("files/**/*")),
    )


@pytest.mark.slow
def test_run_logs_its_peaks_findings_and_report(job, clients):
    done = job.write(LEAKS).tfmemprof("run", "-o", "job.tfmem", *TO_BOTH, "job.py")
    assert (done.returncode, done.stderr.count("Logged to"), "tfmemprof: warning" in done.stderr) == (7, 2, False), (
        done.stderr
    )
    run, files, wandb_files = logged(job, clients, "tfmemprof")
    assert run.data.metrics["tfmemprof_peak_bytes_cpu_0"] == job.summary()["devices"][0]["peak_bytes"] >= 100 * MIB
    assert run.data.tags["tfmemprof_leak"] == "true"
    assert json.loads(files["tfmemprof_findings.json"].read_text())["data"][0][:2] == ["leak", "retained_tensors"]
    assert {"tfmemprof_report.html", "job.tfmem", "tfmemprof_tensors_at_peak.json"} <= files.keys()
    assert "tfmemprof_report" in wandb_files and "tfmemprof_findings" in wandb_files


@pytest.mark.slow
@pytest.mark.parametrize("command", ["track", "diagnose"])
def test_stormlogs_commands_log_its_keys(job, clients, command):
    flags = ["--job-id", "j", "--telemetry-sink-dir", "sink"] if command == "track" else ["--duration", "0"]
    with subprocess.Popen(
        [*TFMEMPROF, command, "--output", "out", *flags, *TO_BOTH], cwd=job.folder, stdout=subprocess.PIPE
    ) as process:
        if process.stdout.readline().startswith(b"Sampling"):
            process.send_signal(signal.SIGINT)
        process.communicate()
    run, files, wandb_files = logged(job, clients, "stormlog")
    assert (process.returncode, run.info.status, run.data.tags["stormlog_session_status"]) == (
        0,
        "FINISHED",
        "completed",
    )
    assert ("stormlog_peak_memory_bytes" if command == "track" else "stormlog_peak_bytes") in run.data.metrics
    assert "manifest.json" in files
    if command == "track":
        assert "stormlog_tracking_dashboard.html" in files and "stormlog_memory_timeline_plot" in wandb_files


@pytest.mark.slow
@pytest.mark.parametrize("service", ["mlflow", "wandb"])
def test_a_server_that_is_down_gives_one_warning(job, clients, service):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        env = {"MLFLOW_TRACKING_URI": url, "WANDB_BASE_URL": url, "WANDB_API_KEY": "k" * 40}
        done = job.write(LEAKS).tfmemprof("run", "-o", "job.tfmem", f"--{service}", "job.py", env=env)
    assert (done.returncode, done.stderr.count("tfmemprof: warning"), "Traceback" in done.stderr) == (7, 1, False)
    assert "did not get the results" in done.stderr and job.summary()["verdicts"]["leak"]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["flag", "variable"])
def test_logging_to_an_mlflow_run_keeps_its_status_name_and_experiment(job, clients, source):
    uri = f"sqlite:///{job.folder}/mlflow.db"
    client = clients.MlflowClient(uri)
    experiment_id = client.create_experiment("vision", artifact_location=str(job.folder / "artifacts"))
    run_id = client.create_run(experiment_id, run_name="baseline").info.run_id
    client.set_terminated(run_id, "FAILED", end_time=1234)
    flags, env = ([f"--mlflow-run-id={run_id}"], {}) if source == "flag" else ([], {"MLFLOW_RUN_ID": run_id})
    done = job.write("raise SystemExit(7)").tfmemprof(
        "run", "--mlflow", f"--mlflow-tracking-uri={uri}", *flags, "job.py", env=env
    )
    assert "Logged to MLflow" in done.stderr, done.stderr
    run = client.get_run(run_id)
    assert (run.info.status, run.info.end_time, run.info.run_name) == ("FAILED", 1234, "baseline")
    assert (run.data.metrics["tfmemprof_exit_code"], run.data.tags["tfmemprof_status"]) == (7, "failed")
    assert client.get_experiment_by_name("tfmemprof") is None


def read_wandb_records(directory):
    """The last record of each type in an offline run's log, which must fit one block of the LevelDB format."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = directory.glob("wandb/offline-run-*/*.wandb")
    content, offset, records = path.read_bytes(), 7, {}
    assert len(content) < 2**15
    while offset < len(content):
        _, length, _ = struct.unpack_from("<IHB", content, offset)
        record = Record.FromString(content[offset + 7 : offset + 7 + length])
        records[record.WhichOneof("record_type")] = record
        offset += 7 + length
    return records


@pytest.mark.slow
@pytest.mark.parametrize("source", ["flag", "variable", "new run"])
def test_logging_to_a_wandb_run_keeps_its_project_group_and_failure(job, clients, source):
    resume_file = job.folder / "wandb" / "wandb-resume.json"
    resume_file.parent.mkdir()
    resume_file.write_text('{"run_id": "abc123"}')
    env = {"WANDB_PROJECT": "vision", "WANDB_RUN_GROUP": "sweep", "WANDB_RESUME": "auto", "WANDB_MODE": "offline"}
    env |= {"WANDB_RUN_ID": "abc123"} if source == "variable" else {}
    flags = ["--wandb-run-id=abc123"] if source == "flag" else []
    done = job.write("raise SystemExit(7)").tfmemprof("run", "--wandb", *flags, "job.py", env=env)
    assert "Logged to W&B" in done.stderr, done.stderr
    records = read_wandb_records(job.folder)
    run, exit_code = records["run"].run, records["exit"].exit.exit_code
    assert (run.project, resume_file.read_text()) == ("vision", '{"run_id": "abc123"}')
    if source == "new run":
        assert (run.run_id != "abc123", run.run_group, run.job_type, exit_code) == (True, "sweep", "tfmemprof-run", 0)
    else:
        # An empty field leaves the stored one as it is.
        assert (run.run_id, run.display_name, run.run_group, run.job_type, exit_code) == ("abc123", "", "", "", 7)
        assert not list(job.folder.glob("wandb/offline-run-*/files/*"))


def test_a_missing_client_gives_one_warning(job):
    job.write("raise SystemExit(7)")
    hidden = "import sys, tfmemprof.cli as cli; sys.modules['mlflow'] = None; sys.exit(cli.main())"
    done = job.call([sys.executable, "-c", hidden, "run", "--mlflow", "job.py"])
    assert (done.returncode, done.stderr.count("tfmemprof[mlflow]")) == (7, 1)
