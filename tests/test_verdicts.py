"""`run --gpu` says "Fits" only where the simulation covers the whole program."""

import importlib.util
import json
import re
from pathlib import Path

import pytest

from jobs import KERAS, needs

CASES = Path(__file__).with_name("verdict_cases")
FLAVOURS = [next(iter(KERAS)), pytest.param("tf-keras", marks=pytest.mark.slow)]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "gpu", "expected_fits", "expected_status"),
    [
        ("abort_after_xla_oom", "1GiB", False, 1),
        ("size_from_logits", "2GiB", None, 4),
        slow("two_phases", "2GiB", False, 1),
        slow("variable_length", "2GiB", False, 1),
        slow("slow_leak", "2GiB", False, 1),
        slow("short_lengths", "2GiB", True, 0),
    ],
)
def test_the_verdict_is_about_the_whole_program(job, name, gpu, expected_fits, expected_status):
    job.timeout = 1800
    summary = job.simulate((CASES / f"{name}.py").read_text(), cards=gpu, flags=["--timeout", "inf"])
    assert (summary["simulation"]["fits"], job.done.returncode) == (expected_fits, expected_status), job.done.stderr
    assert summary["signal"] is None


@pytest.mark.parametrize(
    ("flags", "expected_fits", "verdict"),
    [
        (["--timeout", "0"], None, r"Cannot tell.*\n(.*\n)+.*The job was stopped at job.py:\d+"),
        slow(["--steps", "3"], True, "Fits a simulated card of 2.0 GiB in the first 3 steps of each loop"),
    ],
)
def test_unseen_code_gives_no_fit_unless_the_question_is_narrowed(job, flags, expected_fits, verdict):
    summary = job.simulate((CASES / "two_phases.py").read_text(), cards="2GiB", flags=flags)
    assert (summary["simulation"]["fits"], job.done.returncode) == (expected_fits, 0 if expected_fits else 4)
    assert re.search(verdict, job.done.stderr), job.done.stderr


@pytest.mark.slow
def test_another_keras_back_end_gives_no_fit(job):
    if importlib.util.find_spec("jax") is None:
        pytest.skip("jax is not installed")
    summary = job.simulate((CASES / "jax_backend.py").read_text(), cards="256MiB", env={"KERAS_BACKEND": "jax"})
    assert (summary["simulation"]["fits"], job.done.returncode) == (None, 4)
    assert "GPU memory is not measured" in summary["simulation"]["doubts"][0]


KERAS_LOOPS = """
    import numpy as np
    import tensorflow as tf
    keras, Dataset = tf.keras, tf.data.Dataset
    def make(layer=None, **options):
        model = keras.Sequential([keras.Input((None, 4)), keras.layers.Dense(1), layer or keras.layers.ReLU()])
        model.compile("sgd", "mse", jit_compile=False, **options)
        return model
    x, y = np.ones((40, 5, 4), "float32"), np.ones((40, 5, 1), "float32")
    rows, model = Dataset.from_tensor_slices((x, y)), make()
    spec = tuple(tf.TensorSpec([None, 5, width]) for width in (4, 1))
    batches = lambda: ((x[:count], y[:count]) for count in range(1, 9))
    trimmed = rows.map(lambda *pair: tuple(part[: 1 + int(pair[1][0, 0])] for part in pair))
    select = lambda z: z * tf.reduce_sum(tf.boolean_mask(z, z > 0))
    selecting = make(keras.layers.Lambda(select, output_shape=(None, 1)))
    on_batch = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: None)
    on_epoch = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: None)
    history = model.fit(x, y, batch_size=4, epochs=3, validation_split=0.5, verbose=0)  # arrays
    print(history.history["val_loss"][0])
    model.fit(rows.shuffle(8).batch(3).map(lambda a, b: (a * 2, b)).prefetch(1), verbose=0)  # static dataset
    model.fit(trimmed.padded_batch(4), epochs=2, verbose=0)  # padded
    model.fit(x, y, batch_size=4, callbacks=[on_batch], verbose=0)  # batch callback
    model.fit(x, y, batch_size=4, epochs=2, callbacks=[on_epoch], verbose=0)  # epoch callback
    model.evaluate(x, y, batch_size=4, verbose=0)  # static evaluation
    model.evaluate(Dataset.from_generator(batches, output_signature=spec), verbose=0)  # generated dataset
    model.evaluate(rows.batch(2).concatenate(rows.batch(40)), verbose=0)  # concatenated
    model.evaluate(batches(), verbose=0)  # generator
    selecting.evaluate(x, y, batch_size=4, verbose=0)  # size from data
    make(run_eagerly=True).evaluate(x, y, batch_size=4, verbose=0)  # eager
    model.predict(x, batch_size=4, verbose=0)  # prediction
"""


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_only_repeated_keras_steps_are_skipped_without_uncertainty(job, flavour):
    summary = job.simulate(KERAS_LOOPS, flags=["--timeout", "0"], env=needs(flavour))
    assert job.done.returncode == 4, job.done.stderr
    skips = re.findall(r"Later (\w+) at job.py:(\d+)", json.dumps(summary["simulation"]["doubts"]))
    uncertain = ("padded", "batch callback", "generated dataset", "concatenated", "generator", "size from data")
    expected = {("batches", job.line(marker)) for marker in (*uncertain, "eager", "prediction")}
    assert {(unit, int(line)) for unit, line in skips} == expected | {
        ("epochs", job.line(marker)) for marker in ("padded", "epoch callback")
    }


@pytest.mark.slow
def test_processes_that_may_share_a_gpu_give_no_fit(job):
    source = """
        import subprocess, sys
        import tensorflow as tf
        tf.function(lambda: tf.random.normal([1024, 1024]) * 2)()
        if len(sys.argv) == 1:
            subprocess.run([sys.executable, __file__, "child"], check=True)
    """
    simulation = job.simulate(source, cards="1GiB")["simulation"]
    assert (simulation["fits"], job.done.returncode) == (None, 4)
    assert "does not hold if they share one" in simulation["doubts"][0]


@pytest.mark.parametrize("flags", [["--timeout", "5"], ["--gpu=t4", "--steps=3", "--timeout=5"], ["--timeout=nan"]])
def test_a_timeout_that_would_be_ignored_is_refused(job, flags):
    done = job.write("").tfmemprof("run", *flags, "job.py")
    assert done.returncode == 2 and "--timeout" in done.stderr


@pytest.mark.slow
def test_advise_gives_no_fit_for_code_that_it_did_not_run(job):
    done = job.write((CASES / "two_phases.py").read_text()).tfmemprof("advise", "--gpu", "2GiB", "--json", "job.py")
    advice = json.loads(done.stdout)
    assert advice["fits"] is None and "later steps and code did not run" in " ".join(advice["notes"])
