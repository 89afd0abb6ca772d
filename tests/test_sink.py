"""The JSONL sink."""

import json
import resource
import signal
import subprocess
import time

import pytest

from jobs import TFMEMPROF
from tfmemprof.telemetry_sink import AppendOnlyTelemetrySink, TelemetrySinkConfig


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def records_in(folder):
    return [json.loads(line) for path in sorted(folder.glob("*.jsonl")) for line in path.read_text().splitlines()]


def test_it_rolls_over_and_keeps_the_latest(tmp_path):
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path, 1, rollover_max_events=3, retention_max_files=2))
    for number in range(10):
        sink.append({"number": number})
    sink.close()
    assert [record["number"] for record in records_in(tmp_path)] == [6, 7, 8, 9]
    segments = manifest_of(tmp_path)["segments"]
    assert [(each["filename"], each["event_count"]) for each in segments] == [
        ("segment-000003.jsonl", 3),
        ("segment-000004.jsonl", 1),
    ]
    assert list(sink.get_diagnostics().values()) == [3, 2, 6 * 14, 2, 4 * 14]


def test_rollups_total_each_session_rank_and_window(tmp_path):
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path, rollup_window_seconds=10))
    start = sink.start_session().started_at_ns
    for second, kind, rank, used, metadata in [
        (12, "sample", 0, 700, {}),
        (2, "sample", 0, 200, {}),
        (3, "sample", 1, 900, {"severity": "Warning"}),
        (4, "collector_degraded", 0, None, {}),
        (7, "collector_recovered", 0, None, {}),
        (13, "error", 1, None, {"oom_dump_path": "dump"}),
    ]:
        counters = {"device_used_bytes": used, "allocator_reserved_bytes": 100, "metadata": metadata}
        sink.append({"timestamp_ns": start + second * 10**9, "event_type": kind, "rank": rank, **counters})
    sink.close()
    (session,) = json.loads((tmp_path / "rollups.json").read_text())["sessions"]
    peak = {"value": 900, "timestamp_ns": start + 3 * 10**9, "rank": 1, "device_id": None}
    assert (session["sample_count"], session["counters"]["device_used_bytes"]) == (3, peak)
    assert session["alerts"]["severity_counts"] == {"warning": 1, "critical": 1}
    assert (session["collector_health"]["degraded_time_ns"], session["oom"]["bundle_path_count"]) == (3 * 10**9, 1)
    assert [rank["hidden_gap_drift_bytes_per_second"] for rank in session["ranks"]] == [50, None]
    assert [(each["event_count"], each["oom_count"]) for each in session["windows"]] == [(4, 0), (2, 1)]
    written = (tmp_path / "rollups.json").read_bytes()
    sink.close()
    assert (tmp_path / "rollups.json").read_bytes() == written


@pytest.mark.parametrize("manifest", [None, "", '{"segments": [1, {"filename": "../x"}], "sessions": 3}'])
def test_it_goes_on_after_a_torn_line_and_a_damaged_manifest(tmp_path, manifest):
    (tmp_path / "segment-000007.jsonl").write_text('{"number": 1}\n{"numb')
    if manifest is not None:
        (tmp_path / "manifest.json").write_text(manifest)
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path))
    sink.append({"number": 2})
    sink.close()
    assert records_in(tmp_path) == [{"number": 1}, {"number": 2}]
    assert [each["event_count"] for each in manifest_of(tmp_path)["segments"]] == [1, 1]


def test_anothers_manifest_and_bad_limits_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(OSError, match="choose another folder"):
        AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path))
    assert manifest_of(tmp_path) == {"name": "my app"}
    with pytest.raises(ValueError, match="retention_max_total_bytes"):
        TelemetrySinkConfig(tmp_path, retention_max_total_bytes=5)


def test_files_of_other_programs_in_the_directory_are_not_changed(tmp_path):
    contents = {"rollups.json": '{"sales": 3}', "segment-1.jsonl": '{"no": "newline"}'}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path, retention_max_files=1))
    sink.append({"timestamp_ns": sink.start_session().started_at_ns, "event_type": "sample"})
    sink.close()
    assert {name: (tmp_path / name).read_text() for name in contents} == contents
    (tmp_path / "manifest.json").write_text('{"image": 1}\n{"image": 2}\n')
    with pytest.raises(FileExistsError, match="is not a sink's"):
        AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path))


def test_a_full_disk_warns_once_and_tears_no_line(tmp_path, caplog):
    sink = AppendOnlyTelemetrySink(TelemetrySinkConfig(tmp_path, 1, max_buffer_bytes=3100))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2500, limits[1]))
    try:
        for number in range(7):
            sink.append({"number": number, "text": "x" * 1000})
            sink.flush(force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (len(records_in(tmp_path)), len(caplog.records)) == (2, 1)
    sink.close()
    assert [record["number"] for record in records_in(tmp_path)] == [0, 1, 2, 3, 4]
    assert sink.failure_diagnostics()["dropped_records"] == 2


def test_what_track_flushed_survives_a_kill(job):
    folder = job.folder / "sink"
    flags = ["--interval", "0.01", "--telemetry-sink-dir", folder, "--telemetry-flush-seconds", "0.1"]
    with subprocess.Popen(
        [*TFMEMPROF, "track", "--output", "x.json", *flags], cwd=job.folder, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        while process.poll() is None and sum(each["event_count"] for each in manifest_of(folder)["segments"]) < 30:
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    AppendOnlyTelemetrySink(TelemetrySinkConfig(folder))
    start, *samples = records_in(folder)
    times = [sample["timestamp_ns"] for sample in samples]
    assert (start["event_type"], len(times) >= 29, times) == ("start", True, sorted(set(times)))
    assert [(each["session_id"], each["status"]) for each in manifest_of(folder)["sessions"]] == [
        (start["session_id"], "interrupted")
    ]


@pytest.mark.slow
def test_a_trackers_sink_has_all_its_events(job):
    job.write("""
        import json, time
        from stormlog.telemetry_sink import TelemetrySinkConfig
        from stormlog.tensorflow.tracker import MemoryTracker
        for folder in ("job.py/sink", "sink"):
            tracker = MemoryTracker(0.01, telemetry_sink_config=TelemetrySinkConfig(folder, 5))
            tracker.start_tracking()
            for _ in range(5):
                with tracker.phase("nap"):
                    time.sleep(0.05)
            events = tracker.stop_tracking().events
        print(json.dumps(events))
    """)
    job.done = job.python()
    assert job.done.stderr.count("cannot open the sink") == 1
    kinds = [
        sorted((each["timestamp_ns"], each["event_type"]) for each in events)
        for events in (job.printed(), records_in(job.folder / "sink"))
    ]
    assert kinds[0] == kinds[1]
    assert manifest_of(job.folder / "sink")["sessions"][0]["status"] == "completed"
