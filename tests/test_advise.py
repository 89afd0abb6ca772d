import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from jobs import MIB, TFMEMPROF

# Each sample keeps 1 MiB, and its batch is the script's argument or its constant.
STEPS = """
    import sys
    import tensorflow as tf

    BATCH_SIZE = 96
    size = int(sys.argv[1]) if sys.argv[1:] else BATCH_SIZE
    weights = tf.Variable(tf.ones([8, 2**18]))
    open("log.txt", "w").write("overwritten")
    print("the job's own output")

    @tf.function(jit_compile=False)
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(x @ weights))
        with tf.control_dependencies([loss]):  # Or the sum may come last, and the peak differ between runs.
            weights.assign_sub(tape.gradient(loss, weights))
        return tf.numpy_function(lambda value: value, [loss], "float32")

    while True:
        step(tf.ones([size, 8]))
"""


def files_of(job):
    return {path.name: path.read_bytes() for path in job.folder.iterdir()}


def test_a_recipe_is_confirmed_and_a_patch_that_breaks_the_job_is_dropped(job):
    (job.write(STEPS).folder / "log.txt").write_text("mine")
    before = files_of(job)
    done = job.tfmemprof("advise", "--memory", "100MiB", "--json", "--patch", "fit.patch", "job.py")
    assert done.returncode == 0, done.stderr
    advice = json.loads(done.stdout)
    recipe = advice["recipe"]
    assert files_of(job) == {**before, "fit.patch": recipe["patch"].encode()}
    assert (advice["fits"], advice["batch"], advice["memory_bytes"]) == (False, 96, 100 * MIB)
    assert done.stderr.count("Dry run ") == advice["rehearsals"] <= 12
    (half,) = [remedy for remedy in advice["remedies"] if remedy["kind"] == "smaller_batch"]
    assert half["basis"] == "measured" and "+BATCH_SIZE = 48" in half["patch"]
    (dropped,) = advice["dropped"]
    assert dropped["kind"] == "xla" and "the job fails with it" in dropped["reason"]
    assert (recipe["kinds"], recipe["batch"]) == (["smaller_batch"], advice["largest_batch"])
    assert (recipe["effect"], recipe["verified"], recipe["update_error"]) == ("training", False, None)

    per_sample = half["saves_bytes"] / 48
    assert recipe["peak_bytes"] <= 100 * MIB < recipe["peak_bytes"] + recipe["batch"] / 10 * per_sample
    subprocess.run(["patch", "-p1", "-i", "fit.patch"], cwd=job.folder, check=True)
    assert job.tfmemprof("run", "--steps", "3", "-o", "job.tfmem", "job.py").returncode == 0
    assert job.summary()["devices"][0]["peak_bytes"] == pytest.approx(recipe["peak_bytes"], rel=0.001)


@pytest.mark.slow
def test_a_job_that_runs_out_learns_what_its_step_needs(job):
    job.write(STEPS)
    limit = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_CPU_BFC_MEM_LIMIT_IN_MB": "150"}
    failed = job.run("200", env=limit).stderr
    assert "lower bound" in failed and "tfmemprof advise job.py 200" in failed
    advice = json.loads(job.tfmemprof("advise", "--batch", "200", "--json", "job.py", "{batch}", env=limit).stdout)
    assert (advice["fits"], advice["recipe"]["patch"], advice["recipe"]["batch"] < 200) == (False, "", True)
    assert job.tfmemprof("run", "--force", "--steps", "3", "-o", "job.tfmem", "job.py", "200").returncode == 0
    assert advice["peak_bytes"] == pytest.approx(job.summary()["devices"][0]["peak_bytes"], rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "has_recompute_patch"), [("control", True), ("activity_regularizer", False)])
def test_recipe_contains_only_patches_with_proved_labels(job, name, has_recompute_patch):
    job.write(Path(__file__).with_name("patch_cases").joinpath(f"{name}.py").read_text()).timeout = 900
    advice = json.loads(job.tfmemprof("advise", "--memory", "60MiB", "--json", "job.py").stdout)
    remedies, recipe = {remedy["kind"]: remedy for remedy in advice["remedies"]}, advice["recipe"]
    expected = (["recompute"], "none") if has_recompute_patch else (["gradient_accumulation"], "training")
    assert (recipe["kinds"], recipe["effect"]) == expected
    assert bool(remedies["recompute"]["patch"]) == has_recompute_patch
    assert (remedies["recompute"]["effect"] == "none") == has_recompute_patch
    # Its dry run either drops it, or measures a saving that comes with no patch.
    (precision,) = [row for row in advice["remedies"] + advice["dropped"] if row["kind"] == "mixed_precision"]
    assert "reason" in precision or (precision["patch"], precision["effect"]) == (None, "training")


@pytest.mark.slow
def test_it_exits_with_4_where_nothing_fits(job):
    done = job.write(STEPS).tfmemprof("advise", "--memory", "4MiB", "--patch", "fit.patch", "job.py")
    assert done.returncode == 4 and "no batch fits" in done.stdout and not (job.folder / "fit.patch").exists()


@pytest.mark.parametrize(
    ("source", "arguments", "code", "words"),
    [
        ("print(1)", [], 1, "the job ran no step"),
        ("open('data.csv')", [], 1, "not from lack of memory: FileNotFoundError"),
        ("", ["--batch", "8"], 2, "--batch needs {batch}"),
        ("", ["job.py", "{batch}"], 2, "{batch} has no value"),
        ("print(1)", ["--patch", "job.py"], 2, "exists and is no patch"),
        ("", ["--memory", "12"], 2, "give it a unit"),
        ("", ["--memory", "12KiB"], 2, "'12KiB' is less than 1MiB\n"),
    ],
)
def test_a_job_that_cannot_be_advised_gets_a_reason_and_no_figure(job, source, arguments, code, words):
    done = job.write(source).tfmemprof("advise", *arguments, "job.py")
    assert (done.returncode, done.stdout, words in done.stderr) == (code, "", True), done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_files_are_as_before_however_it_is_ended(job, tmp_path_factory, ending):
    job.write("""
        import os, signal, sys, time
        open("job.py", "w").write("gone")
        os.kill(int(sys.argv[1]), signal.SIGUSR1)
        time.sleep(100)
    """)
    before, has_written = files_of(job), []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: has_written.append(True))
    env = {**os.environ, "TMPDIR": str(tmp_path_factory.mktemp("scratch"))}
    # A shell's background job ignores Ctrl-C, and would pass that on.
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    advise = psutil.Popen([*TFMEMPROF, "advise", "job.py", str(os.getpid())], cwd=job.folder, env=env)
    signal.signal(signal.SIGINT, on_interrupt)
    while not has_written:
        assert advise.poll() is None
        time.sleep(0.02)
    signal.signal(signal.SIGUSR1, earlier)
    children = advise.children()
    advise.send_signal(ending)
    assert advise.wait(60) in (128 + ending, -signal.SIGKILL)
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        time.sleep(0.02)
    assert files_of(job) == before
