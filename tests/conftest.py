import fcntl
import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

from browsing import Report, launch_chromium
from dry_run.servers import serve_http
from dry_run.workspace import create_workspace
from jobs import Job

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
# The default depends on the processor.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"


# Variants whose siblings stay in the default run, which has to fit in CI's time.
_SLOW_VARIANTS = (
    *("[gru-tf-keras-0]", "[transformer-keras 3-0]", "[traced-tf-keras]", "[predict-tf-keras]", "[predict-keras 3]"),
    *("[keras 3-RMSprop-]", "[tf-keras-RMSprop-]", "[keras 3-Adam-jit_compile=True]"),
    *("kept_alive[tf-keras]", "execution[tf-keras]", "[eager-4]", "[function-4]", "[fit-1]", "back_to_sampling[rss]"),
    *("line[data_cache]", "line[py_function]", "line[graph_growth]", "line[broadcast]"),
    *("[gru-keras 3-0]", "[eager-tf-keras]", "private_memory[forkserver]", "private_memory[spawn]"),
    *("[tf-keras-Adam-]", "[keras 3-RMSprop-run_eagerly=True]", "killed_one[True]", "[no driver]", "line[tape]"),
    *("[transformer-tf-keras-1]", "[function-1]"),
)
# Each worker takes one file at a time, in order. The quick ones come last, so that none is left alone with a long one.
_FIRST_FILES = ("out_of_memory",)
_LAST_FILES = (
    *("analyzer", "bad_input", "children", "commands", "docs", "exit_status", "holders", "layout", "limits"),
    *("lost_capture", "profiler", "sampled", "signals", "tracker", "views"),
)


def _turn_of(item):
    name = item.path.stem.removeprefix("test_")
    return (name in _LAST_FILES) - (name in _FIRST_FILES)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=_turn_of)
    for item in items:
        if item.name.endswith(_SLOW_VARIANTS):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture
def workspace(request, tmp_path):
    return create_workspace(getattr(request, "param", "redirect"), tmp_path)


@pytest.fixture
def server():
    with serve_http() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    # Not at the top, since the tests of other versions and systems go without it.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def open_report(browser):
    return lambda job: Report(browser, job.folder / "job.html")


def _build(name, tmp_path_factory, *flags):
    """Once for all workers."""
    own = tmp_path_factory.getbasetemp()
    library = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / f"{name}.so"
    source = Path(__file__).with_name("native") / f"{name}.cpp"
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", source, "-o", library, *flags], check=True)
    return str(library)


@pytest.fixture(scope="session")
def host_device(tmp_path_factory):
    """The environment for a script that calls `load_pluggable_device_library(os.environ["PLUGIN"])`."""
    home = Path(importlib.util.find_spec("tensorflow").origin).parent
    return {"PLUGIN": _build("host_device", tmp_path_factory, f"-I{home}/include", "-ldl")}


@pytest.fixture(scope="session")
def signal_library(tmp_path_factory):
    return _build("signal_library", tmp_path_factory)


@pytest.fixture(scope="session")
def network_disk(tmp_path_factory):
    return {"LD_PRELOAD": _build("network_disk", tmp_path_factory)}


@pytest.fixture(scope="session")
def nfs_locks(tmp_path_factory):
    return {"LD_PRELOAD": _build("nfs_locks", tmp_path_factory)}


@pytest.fixture(scope="session")
def thin_disk(tmp_path_factory):
    return {"LD_PRELOAD": _build("thin_disk", tmp_path_factory)}


@pytest.fixture(scope="session")
def old_glibc(tmp_path_factory):
    return {"LD_PRELOAD": _build("old_glibc", tmp_path_factory)}
