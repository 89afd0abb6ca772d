import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jobs import Job

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_examples_run(tmp_path):
    examples = [code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)]
    assert len(examples) >= 4
    done = Job(tmp_path).write("\n".join(examples)).python()
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_readmes_commands_say_what_it_shows(job):
    """But for the figures. `advise` would take a quarter of an hour, so test_advise.py stands in for it."""
    shown = re.findall(r"^\$ tfmemprof (run .*)\n(.*)", (ROOT / "README.md").read_text(), re.M)
    assert len(shown) == 2
    shutil.copytree(ROOT / "examples", job.folder / "examples")
    for command, first_line in shown:
        assert first_line.partition("  +")[0] in job.tfmemprof(*command.split()).stderr


def test_the_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_a_capture_of_format_1_opens_whole(job):
    summary = job.summary(str(ROOT / "tests" / "fixtures" / "format-1.tfmem"))
    (device,) = summary["devices"]
    assert (summary["status"], summary["warnings"], device["peak_bytes"]) == ("failed", [], 67_108_864)
    assert [(found["verdict"], found["kind"], found["line"]) for found in summary["findings"]] == [
        ("oom", "retained_tensors", 14)
    ]
    assert summary["timing"]["stages"]
    assert device["out_of_memory"]["pool"]["regions"]


def test_a_simulated_capture_of_release_0_1_opens_whole_and_redacted(job):
    """The expected values are those that fd232b1 printed."""
    capture = ROOT / "tests" / "fixtures" / "format-1-simulated.tfmem"
    summary = job.summary(str(capture))
    assert (summary["status"], summary["source"], summary["warnings"]) == ("completed", "simulated", [])
    assert (summary["simulation"]["fits"], summary["simulation"]["cards"][0]["memory_bytes"]) == (True, 2**30)
    devices = [(device["device"], device["peak_bytes"], device["allocations"]) for device in summary["devices"]]
    assert devices == [("/GPU:0", 43_255_296, 83), ("/CPU:0", 208, 42)]
    heap = summary["process"]["heap"]
    assert (heap["samples"], heap["peak_bytes"], heap["at_peak"][0]["line"]) == (326, 99_592_182, 10)
    findings = [(finding["kind"], finding["line"], finding["bytes"]) for finding in summary["findings"]]
    assert findings == [("host_arrays", 10, 81_816_345), ("retained_tensors", 9, 39_845_888)]

    assert job.tfmemprof("report", capture, "-o", "old.html").returncode == 0
    assert b"FIXTURE_ARGUMENT_CREDENTIAL" in capture.read_bytes()
    assert "_CREDENTIAL" not in (job.folder / "old.html").read_text()
    assert summary["command"] == "job.py --hf-token [REDACTED]"


def test_reading_imports_no_tensorflow():
    code = "import sys, tfmemprof.cli as cli; cli.main(sys.argv[1:]); assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, "summary", ROOT / "tests/fixtures/format-1.tfmem"], check=True)
