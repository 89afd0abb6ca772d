"""`run --gpu`: TensorFlow's real CUDA path, on the stand-in driver."""

import csv
import importlib.util
import json
import re
import sys
from pathlib import Path

import pytest

from jobs import MIB, Job, needs

GIB = 1024 * MIB
VALUE_CASES = Path(__file__).with_name("value_cases.py").read_text()
FIT = """
    import contextlib, json, sys
    import numpy as np
    import tensorflow as tf
    mode, layers = sys.argv[1], tf.keras.layers
    if mode == "half":
        tf.keras.mixed_precision.set_global_policy("mixed_float16")
    with tf.distribute.MirroredStrategy().scope() if mode == "mirrored" else contextlib.nullcontext():
        body = [layers.Conv2D(16, 3), layers.BatchNormalization(), layers.MaxPool2D(), layers.Flatten()]
        if mode == "rnn":
            body = [layers.Reshape((32, 96)), layers.Bidirectional(layers.LSTM(64, return_sequences=True)), layers.GRU(64)]
        model = tf.keras.Sequential([tf.keras.Input((32, 32, 3)), *body, layers.Dense(10)])
        model.compile("adam", "mse", jit_compile=mode == "xla")
    model.fit(np.ones((160, 32, 32, 3), "float32"), np.ones((160, 10), "float32"), batch_size=32, verbose=0)
    cards = tf.config.list_logical_devices("GPU")
    print(json.dumps({f"/GPU:{at}": tf.config.experimental.get_memory_info(f"GPU:{at}")["peak"] for at in range(len(cards))}))
"""  # noqa: E501
# Each step has as many MiB on the card as its argument says.
LOOP = """
    import sys
    import tensorflow as tf
    weight, optimizer = tf.Variable(1.0), tf.keras.optimizers.SGD()
    for step in range(1000):
        blocks = None
        blocks = [tf.fill([10, 2**18], 1.0) for _ in range(int(sys.argv[1]) // 10)]  # block
        with tf.GradientTape() as tape:
            loss = weight * weight
        optimizer.apply_gradients([(tape.gradient(loss, weight), weight)])
"""


def card_peaks(summary):
    return {device["device"]: device["peak_bytes"] for device in summary["devices"] if "GPU" in device["device"]}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("mode", "cards", "env"),
    [
        ("graph", "a100-40gb", {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "CUDA_VISIBLE_DEVICES": ""}),
        ("xla", "t4", {}),
        slow("mirrored", "4GiB,4GiB", {}),
        slow("half", "l4", {}),
        slow("rnn", "v100", {}),
        slow("xla", "h100", {}),
        slow("graph", "t4", {"TF_GPU_ALLOCATOR": "cuda_malloc_async"}),
        slow("mirrored", "t4,t4", {"TF_USE_LEGACY_KERAS": "1"}),
    ],
)
def test_the_peak_is_tensorflows_own(job, mode, cards, env):
    summary = job.simulate(FIT, mode, cards=cards, env=env)
    assert job.done.returncode == 0, job.done.stderr
    assert card_peaks(summary) == job.printed()
    assert len(job.printed()) == len(cards.split(",")) and min(job.printed().values()) > MIB
    simulation = summary["simulation"]
    assert (summary["source"], simulation["fits"], simulation["close"]) == ("simulated", True, False)
    assert simulation["doubts"] == []
    assert {"name": "training", "steps": 3} in summary["phases_seen"]
    assert re.search(r"^Fits .*\n  /GPU:\d needs at least", job.done.stderr, re.M)
    assert "tfmemprof: warning" not in job.done.stderr


@pytest.mark.slow
def test_what_the_first_step_compiles_is_no_leak(job):
    summary = job.simulate(
        """
        import tensorflow as tf
        model = tf.keras.Sequential([tf.keras.layers.Dense(width) for width in range(8, 28)])
        model.compile("adam", "mse")
        model.fit(tf.ones([64, 8]), tf.ones([64, 27]), batch_size=8, verbose=0)
        """,
        env=needs("tf-keras"),
    )
    assert summary["simulation"]["fits"] and not summary["verdicts"]["leak"]


@pytest.fixture(scope="module")
def nearly_full(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("nearly_full"))
    job.result = job.simulate(LOOP, "660", cards="1GiB", flags=["--steps", "3"])
    return job


def test_a_job_within_a_tenth_of_the_limit_is_close(nearly_full):
    simulation = nearly_full.result["simulation"]
    assert nearly_full.done.returncode == 4, nearly_full.done.stderr
    assert (simulation["fits"], simulation["close"]) == (None, True)
    assert [(card["name"], card["memory_bytes"]) for card in simulation["cards"]] == [("t4", GIB)]
    assert nearly_full.result["devices"][0]["limit_bytes"] == 696 * MIB


def test_every_view_says_that_it_is_simulated(nearly_full):
    job = nearly_full
    assert job.tfmemprof("summary", "job.tfmem").stdout.startswith("Close: it may not fit a simulated card of 1.0 GiB")
    assert "may not fit a simulated card" in (job.folder / "job.html").read_text()
    assert "simulated" in job.tfmemprof("export", "job.tfmem", "--format", "csv", "-o", "all.csv").stderr
    with (job.folder / "all.csv").open() as table:
        assert sum(int(row["requested_bytes"]) == 10 * MIB for row in csv.DictReader(table)) >= 3 * 66
    job.tfmemprof("export", "job.tfmem", "--format", "chrome", "-o", "trace.json")
    assert json.loads((job.folder / "trace.json").read_text())["metadata"]["source"] == "simulated"
    assert json.loads(job.tfmemprof("diff", "job.tfmem", "job.tfmem", "--json").stdout)["simulated"]


@pytest.mark.slow
def test_diff_gates_a_simulated_card(job, nearly_full):
    job.simulate(LOOP, "500", cards="1GiB", flags=["--steps", "3"])
    assert job.tfmemprof("diff", "job.tfmem", nearly_full.capture, "--fail-above", "10%").returncode == 4
    assert job.tfmemprof("diff", nearly_full.capture, "job.tfmem", "--fail-above", "10%").returncode == 0


def test_a_card_that_is_too_small_really_runs_out(job):
    summary = job.simulate(LOOP, "700", cards="1GiB")
    assert job.done.returncode == 1 and "ResourceExhaustedError" in job.done.stderr
    assert (summary["simulation"]["fits"], summary["simulation"]["close"]) == (False, False)
    assert (summary["findings"][0]["verdict"], summary["findings"][0]["line"]) == ("oom", job.line("block"))
    assert re.search(r"needs at least 70\d\.\d MiB of the 696.0 MiB", job.done.stderr)


@pytest.mark.parametrize("inputs", [slow("from the host"), "--computed"])
def test_each_value_is_right_or_is_a_doubt(job, inputs):
    summary = job.simulate(VALUE_CASES, inputs, cards="4GiB", flags=["--steps", "all"])
    assert job.done.returncode == 4, job.done.stderr
    doubts = {int(line): doubt for doubt in summary["simulation"]["doubts"] for line in re.findall(r"py:(\d+)", doubt)}
    cases = {case["name"]: case for case in job.printed()}
    wrong = {name for name, case in cases.items() if case["result"] != case["truth"]}
    assert {name for name, case in cases.items() if case["line"] in doubts} == wrong
    assert summary["simulation"]["fits"] is None
    if inputs == "--computed":
        assert "Where" in doubts[cases["where in a graph"]["line"]]
        assert cases["variable changed in place"]["result"] != [5]
        assert not wrong & {"int64 shape arithmetic", "repeat", "ragged to_tensor", "boolean_mask", "is_finite"}
    else:
        assert wrong == {"where, xla", "while on a float, xla"}


@pytest.mark.slow
def test_fits_need_no_value_from_the_card(job):
    needs("tf-keras")
    summary = job.simulate(VALUE_CASES, "--fits", flags=["--steps", "all"])
    assert job.done.returncode == 0, job.done.stderr
    assert [case["result"] for case in job.printed()] == [[0]] * 7
    assert all("the figure holds" in doubt for doubt in summary["simulation"]["doubts"])


@pytest.mark.parametrize(
    ("source", "doubt"),
    [
        slow("tf.zeros([1000]) + 1", "No step ran"),
        slow(
            "tf.config.set_visible_devices([], 'GPU'); tf.function(lambda: tf.zeros([9]) + 1)()", "nothing on the card"
        ),
        ("tf.linalg.eigh(tf.eye(64, dtype=tf.complex64))", r"does not model cusolverDnCheevd_bufferSize.* job.py:2"),
    ],
)
def test_there_is_no_verdict_without_proof(job, source, doubt):
    simulation = job.simulate(f"import tensorflow as tf\n{source}", cards="1GiB")["simulation"]
    assert simulation["fits"] is None and re.search(doubt, simulation["doubts"][0])
    assert job.done.returncode == (1 if "eigh" in source else 4)
    assert "Cannot tell whether it fits" in job.done.stderr


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ("a100", "a100-40gb, a100-80gb"),
        ("t4,", "is no card"),
        ("16", "such as 12GiB"),
        ("1MiB", "128MiB to 256GiB"),
        (",".join(["t4"] * 17), "at most 16"),
    ],
)
def test_an_unknown_card_is_refused_with_the_known_ones(job, cards, message):
    done = job.write("").tfmemprof("run", "--gpu", cards, "job.py")
    assert (done.returncode, list(job.folder.iterdir())) == (2, [job.script])
    assert message in done.stderr


def test_what_is_missing_is_named_with_its_fix(job):
    """In a Python that has all of our packages but one. tests/versions.sh has the real tensorflow-cpu."""
    home = Path(importlib.util.find_spec("tensorflow").origin).parent
    facts = (home / "python/platform/build_info.py").read_text()
    cpu_only = job.folder / "cpu/tensorflow/python/platform"
    cpu_only.mkdir(parents=True)
    (cpu_only / "build_info.py").write_text(facts.replace("'is_cuda_build', True", "'is_cuda_build', False"))
    (job.folder / "cpu/tensorflow/__init__.py").touch()
    (job.folder / "bare/nvidia").mkdir(parents=True)
    (job.folder / "bare/nvidia/__init__.py").touch()
    for packages, fix in ("cpu", "pip uninstall tensorflow-cpu"), ("bare", "pip install nvidia-cuda-nvcc-cu12"):
        done = job.write("").tfmemprof("run", "--gpu", "t4", "job.py", env={"PYTHONPATH": packages})
        assert done.returncode == 2 and fix in done.stderr and "Traceback" not in done.stderr


def test_without_the_flag_there_is_no_stand_in(job):
    done = job.write("import ctypes; ctypes.CDLL('libcuda.so.1').tfmemprof_simulator").run()
    assert done.returncode == 1
    assert job.summary()["simulation"] is None
    assert job.call([sys.executable, "-m", "tfmemprof", "run", "--gpu", "t4", "job.py"]).returncode == 4
