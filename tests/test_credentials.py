"""No output contains a credential. Each is an invented marker that starts with FAKE_; tests/cpp has the rules."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tfmemprof import _core
from tfmemprof.formats.patch_context import count_safe_context_lines
from tfmemprof.telemetry_sink import AppendOnlyTelemetrySink, TelemetrySinkConfig

CASES = Path(__file__).with_name("safety_cases")


def find_markers(job, *commands):
    """In the output of `commands`, and in the name and contents of every file but the job's source."""
    outputs = {" ".join(done.args[3:5]): (done.stdout + done.stderr).encode() for done in commands}
    for path in job.folder.rglob("*"):
        if path.is_file() and path != job.script:
            contents = path.read_bytes()
            outputs[path.name] = path.name.encode() + (gzip.decompress(contents) if path.suffix == ".gz" else contents)
    return {name: markers for name, output in outputs.items() if (markers := re.findall(rb"FAKE_\w*", output))}


def write_views(job, export_formats=()):
    commands = [("summary", "--json"), ("summary", "--top", "50"), ("report", "-o", "job.html")]
    commands += [
        ("export", "--format", name, "-o", f"{name}.{'gz' if name == 'pprof' else 'txt'}") for name in export_formats
    ]
    results = [job.tfmemprof(*command, "job.tfmem") for command in commands]
    assert [done.returncode for done in results] == [0] * len(commands), [done.stderr for done in results]
    return results


def read_embedded_source(job):
    """The report's source view, by line number."""
    page = (job.folder / "job.html").read_text()
    data, _ = json.JSONDecoder().raw_decode(page, page.index('{"schema'))
    (file,) = data["devices"][0]["sources"]
    return file["has_context"], {row["line"]: row["source"] for row in file["lines"]}


def test_arguments_and_runtime_strings_are_not_stored(job):
    shutil.copy(CASES / "secret_in_key.py", job.script)
    environment = {"SERVICE_KEY": "FAKE_ENVIRONMENT_KEY", "USER_TEXT": "FAKE_USER_TEXT"}
    done = job.run(
        "--hf-token", "FAKE_OPTION", "https://me:FAKE_URL@example.com/a", "--max-tokens=512", env=environment
    )
    assert done.returncode == 0, done.stderr

    views = write_views(job, ["chrome", "pprof", "csv"])

    assert find_markers(job, done, *views) == {}
    summary = json.loads(views[0].stdout)
    assert summary["command"] == "job.py --hf-token [REDACTED] https://me:[REDACTED]@example.com/a --max-tokens=512"
    findings = {finding["line"]: finding for finding in summary["findings"]}
    assert findings[11]["evidence"]["holder"] == "sessions[...]"
    assert findings[11]["source"].startswith('sessions[os.environ["SERVICE_KEY"]].append(')
    assert findings[20]["evidence"]["argument"] == "text"


def test_the_report_embeds_no_neighbouring_line(job):
    shutil.copy(CASES / "secret_in_source.py", job.script)
    done = job.run()

    assert find_markers(job, done, *write_views(job)) == {}
    assert read_embedded_source(job) == (True, {6: "weights = tf.Variable(tf.zeros([4096, 1024]))"})


_JOB_WITH_CREDENTIALS = """
    import os, subprocess, sys
    import tensorflow as tf
    from tfmemprof.tracker import MemoryTracker

    def load(rows, password, note):
        return tf.zeros([rows, 1024])

    os.environ["LATE_SECRET"] = "".join(["FAKE", "_LATE_ENVIRONMENT"])
    tenants = {os.environ["TENANT"]: {"features": []}}
    tracker = MemoryTracker(device="/CPU:0", enable_logging=False)
    tracker.start_tracking()
    with tracker.phase(f"for {os.environ['LATE_SECRET']}", metadata={"api_key": "FAKE_METADATA", "epoch": 1}):
        for step in range(40):
            rows = load(512, password="FAKE_KEYWORD", note=os.environ["TENANT"])  # loads
            tenants[os.environ["TENANT"]]["features"].append(rows)
    open("events.txt", "w").write(repr(tracker.stop_tracking().events))
    last = load(
        8192,
        "unused", {"token":
            "FAKE_CONTINUATION"},
    )
    windows = []
    for step in range(40):
        API_TOKEN = "FAKE_PATCH_CONTEXT"
        windows.append((tf.ones([1024, 512]) * step).numpy()[:2])  # slices
"""


def test_lines_and_patches_stay_correct_beside_credentials(job):
    job.write(_JOB_WITH_CREDENTIALS)
    done = job.run(env={"TENANT": "FAKE_tenant"})
    assert done.returncode == 0, done.stderr

    views = write_views(job, ["chrome"])
    summary = json.loads(views[0].stdout)
    number = next(index for index, remedy in enumerate(summary["remedies"], 1) if remedy["patch"])
    printed_patch = job.tfmemprof("summary", "--patch", str(number), "job.tfmem")

    assert find_markers(job, done, printed_patch, *views) == {}
    assert "'epoch': 1" in (job.folder / "events.txt").read_text()
    assert 'tenants[...]["features"]' in [finding["evidence"].get("holder") for finding in summary["findings"]]
    has_context, lines = read_embedded_source(job)
    assert has_context
    assert lines[job.line("loads")].startswith('        rows = load(512, password="[REDACTED]", note=os.environ[')
    assert lines[job.line("loads") - 1] == "    for step in range(40):"
    assert '        "[REDACTED]"},' in lines.values()

    original = job.script.read_text()
    subprocess.run(["patch", "-p1", "--fuzz=0"], input=printed_patch.stdout, text=True, cwd=job.folder, check=True)
    assert job.script.read_text() == original.replace("[:2])", "[:2].copy())")

    job.script.write_text(original.replace("load(512", "load(256"))
    assert job.tfmemprof("report", "-o", "job.html", "job.tfmem").returncode == 0
    assert not read_embedded_source(job)[0]


def test_a_shell_script_gives_no_credential_to_the_capture_name(job):
    done = job.tfmemprof("run", "--", "bash", "-c", "API_KEY=FAKE_SHELL true train.py")
    rejected = job.tfmemprof("run", "API_KEY=FAKE_TYPO", "train.py")

    (capture,) = job.folder.glob("*.tfmem")
    assert job.summary(capture.name)["command"] == "bash -c 'API_KEY=[REDACTED] true train.py'"
    assert (done.returncode, rejected.returncode) == (0, 2)
    assert find_markers(job, done, rejected) == {}


def test_the_telemetry_sink_writes_valid_redacted_json(tmp_path):
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path, write_rollups=False))
    metadata = {"password": 'FAKE_"\\\u00e9', "url": "s3://me:FAKE_\\@host/a", "note": "token=FAKE_\\", "tokens": 5}
    sink.append({"metadata": metadata})
    sink.close()

    (segment,) = tmp_path.glob("*.jsonl")
    expected = {"password": "[REDACTED]", "url": "s3://me:[REDACTED]@host/a", "note": "token=[REDACTED]", "tokens": 5}
    assert json.loads(segment.read_text())["metadata"] == expected


@pytest.mark.slow
def test_children_notebook_cells_and_diagnose_bundles_are_redacted(job):
    job.write("""
        import subprocess, sys
        import tensorflow as tf
        from IPython.core.interactiveshell import InteractiveShell

        cell = "%env HF_TOKEN=FAKE_MAGIC\\nkept = dict(secret='FAKE_CELL', value=tf.zeros([4096, 1024]))"
        subprocess.run([sys.executable, __file__, "--password", "FAKE_ONE FAKE_TWO"]) if len(sys.argv) == 1 else None
        shell = InteractiveShell.instance()
        import tfmemprof.runtime.sources
        tfmemprof.runtime.sources.follow_cells()
        shell.user_ns["tf"] = tf
        shell.run_cell(cell, store_history=True).raise_error()
    """)
    done = job.run()
    bundle = job.tfmemprof("diagnose", "--duration=0", "--mlflow-tracking-uri", "http://me:FAKE_URI@localhost/")

    assert (done.returncode, bundle.returncode) == (0, 0), done.stderr + bundle.stderr
    assert len(list(job.folder.glob("*.tfmem"))) == 2
    assert b"secret='[REDACTED]'" in job.capture.read_bytes()
    assert find_markers(job, bundle, *write_views(job)) == {}


@pytest.mark.parametrize(("credential_index", "expected"), [(0, 3), (2, 2), (4, 0), (5, None), (6, 0), (7, 1), (9, 3)])
def test_patch_context_stops_before_a_credential(credential_index, expected):
    old = [f"value_{index} = f()\n" for index in range(10)]
    old[credential_index] = "value = f(token='FAKE_CONTEXT')\n"
    new = [*old[:5], old[5].replace("f(", "g("), *old[6:]]

    assert count_safe_context_lines("".join(old).encode(), "".join(new).encode()) == expected


def test_a_credential_set_after_import_is_redacted_without_its_name(monkeypatch):
    # Not a literal: if this process records a line of this file, the redactor learns the file's literals too.
    value = "-".join(["late", "dotenv", "value"])
    assert _core.redact_text(f"rejected: {value}") == f"rejected: {value}"
    monkeypatch.setenv("VENDOR_API_KEY", value)
    assert _core.redact_text(f"rejected: {value}") == "rejected: [REDACTED]"
