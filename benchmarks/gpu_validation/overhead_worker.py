"""Runs one timed burst of a workload for each line on standard input, and prints the seconds per step."""

import sys
import tempfile
import time
from collections.abc import Callable

import tensorflow as tf

workload, limit_mib, profile = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "tensorflow"
configuration = tf.config.LogicalDeviceConfiguration(memory_limit=limit_mib)
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("GPU")[0], [configuration])

import keras  # noqa: E402
from keras import layers  # noqa: E402

from models import BUILDERS, Workload  # noqa: E402


def make_fit(workload: Workload, jit_compile: bool, step_count: int) -> tuple[Callable[[], object], int]:
    model, example, label, loss, batch_size = workload
    model.compile("adam", loss, jit_compile=jit_compile)
    batch = [tf.repeat(tensor[None], batch_size, axis=0) for tensor in (example, label)]
    dataset = tf.data.Dataset.from_tensors(tuple(batch)).repeat(step_count)
    return lambda: model.fit(dataset, verbose=0), step_count


def make_eager_loop(step_count: int) -> tuple[Callable[[], object], int]:
    model = keras.Sequential(
        [layers.Conv2D(32, 3, activation="relu") for _ in range(4)] + [layers.Flatten(), layers.Dense(10)]
    )
    optimizer, images = keras.optimizers.Adam(), tf.ones([64, 32, 32, 3])

    def run_steps() -> None:
        for _ in range(step_count):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(images))
            optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        loss.numpy()

    return run_steps, step_count


if workload == "eager_cnn":
    run_steps, step_count = make_eager_loop(12)
elif workload == "mlp_xla":
    model = keras.Sequential([keras.Input((64,))] + [layers.Dense(64, activation="relu") for _ in range(8)])
    run_steps, step_count = make_fit((model, tf.ones([64]), tf.ones([64]), "mse", 32), True, 300)
else:
    name, mode = workload.rsplit("_", 1)
    run_steps, step_count = make_fit(BUILDERS[name](), mode == "xla", 16)
run_steps()
run_steps()
print("ready", flush=True)
for _ in sys.stdin:
    if profile:
        tf.profiler.experimental.start(tempfile.mkdtemp())
    start = time.perf_counter()
    run_steps()
    seconds = time.perf_counter() - start
    if profile:
        tf.profiler.experimental.stop(save=False)
    print(seconds / step_count, flush=True)
