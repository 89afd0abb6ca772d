"""A default or derived file name never replaces a file that tfmemprof did not write."""

import os
import re
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobs import TFMEMPROF, Job

SAMPLES = """
    from tfmemprof import _core
    for index in range(100):
        _core.record_sample("test", "/CPU:0", 2**20 + index)
"""


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("recorded"))
    assert job.write(SAMPLES).run().returncode == 0
    return job.capture


@pytest.mark.parametrize(("source", "default_name"), [("job.tfmem", "job.html"), (".", "report.html")])
def test_report_replaces_only_a_report_under_its_default_name(job, capture, source, default_name):
    shutil.copy(capture, job.capture)
    output = job.folder / default_name
    output.write_text("<p>mine</p>")
    done = job.tfmemprof("report", source)
    assert (done.returncode, "-o" in done.stderr, output.read_text()) == (1, True, "<p>mine</p>")
    output.chmod(0o600)
    assert job.tfmemprof("report", source, "-o", default_name).returncode == 0
    assert job.tfmemprof("report", source).returncode == 0
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        "report profile.pb -o profile.pb",
        "export profile.pb --format chrome -o ./profile.pb",
        "export job.tfmem --format chrome -o other.tfmem",
        "analyze --input job.tfmem --report other.tfmem",
        "track --output other.tfmem",
    ],
)
def test_an_output_replaces_neither_the_input_nor_a_capture(job, capture, arguments):
    for name in ("job.tfmem", "other.tfmem"):
        shutil.copy(capture, job.folder / name)
    (job.folder / "profile.pb").write_bytes(b"\n\x03\x12\x01x")  # An XSpace.
    before = {path: path.read_bytes() for path in job.folder.iterdir()}
    done = job.tfmemprof(*arguments.split())
    assert (done.returncode, "choose another" in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in job.folder.iterdir()} == before


def test_plots_under_default_names_replace_only_our_plots(job):
    from tfmemprof.visualizer import MemoryVisualizer

    (job.folder / "samples.json").write_text('{"memory_usage": [1, 2, 3], "timestamps": [1, 2, 3]}')
    for name in ("memory_timeline.png", "timeline.png"):
        (job.folder / name).write_text("mine")
    done = job.tfmemprof("analyze", "--input", "samples.json", "--visualize")
    assert "saved to memory_timeline-1.png" in done.stdout, done.stderr
    for _ in range(2):
        MemoryVisualizer().save_plots(SimpleNamespace(memory_usage=[1, 2, 3], timestamps=[1, 2, 3]), job.folder)
    starts = {path.name: path.read_bytes()[:4] for path in job.folder.glob("*.png")}
    assert starts == {
        **dict.fromkeys(["memory_timeline.png", "timeline.png"], b"mine"),
        **dict.fromkeys(["memory_timeline-1.png", "timeline-1.png"], b"\x89PNG"),
    }


@pytest.mark.skipif(not os.path.isdir("/proc/sys"), reason="needs a directory that even root cannot write")
def test_run_in_a_read_only_directory_records_to_a_temporary_directory(job):
    job.write(SAMPLES + "    import os; print(os.getcwd())")
    command = ["env", "-C", "/proc/sys", *TFMEMPROF, "run"]
    done = job.call([*command, job.script], env={"TMPDIR": str(job.folder)})
    assert (done.returncode, done.stdout) == (0, "/proc/sys\n"), done.stderr
    path = Path(re.search(r"cannot be written, so the capture is (.*)", done.stderr)[1])
    assert (path.parent.parent, stat.S_IMODE(path.parent.stat().st_mode)) == (job.folder, 0o700)
    assert job.summary(str(path))["status"] == "completed" and path.with_suffix(".html").exists()
    explicit = job.call([*command, "-o", "job.tfmem", job.script])
    assert (explicit.returncode, explicit.stdout) == (1, "")
