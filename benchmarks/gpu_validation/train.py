"""Trains one model for a few steps under a memory limit, and prints TensorFlow's own peaks as JSON."""

import argparse
import json

import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("mode", choices=["graph", "xla"])
parser.add_argument("precision", choices=["float32", "mixed_float16"])
parser.add_argument("--limit-mib", type=int)
args = parser.parse_args()
if args.limit_mib:
    configuration = tf.config.LogicalDeviceConfiguration(memory_limit=args.limit_mib)
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("GPU")[0], [configuration])

import keras  # noqa: E402

from models import BUILDERS  # noqa: E402

keras.mixed_precision.set_global_policy(args.precision)
model, example, label, loss, batch_size = BUILDERS[args.model]()
model.compile("adam", loss, jit_compile=args.mode == "xla")
dataset = tf.data.Dataset.from_tensors((example, label)).repeat(3 * batch_size).batch(batch_size, drop_remainder=True)
peaks: list[int] = []


class PeakRecorder(keras.callbacks.Callback):
    def on_train_batch_end(self, batch: int, logs: dict[str, float] | None = None) -> None:
        peaks.append(tf.config.experimental.get_memory_info("GPU:0")["peak"])
        tf.config.experimental.reset_memory_stats("GPU:0")


model.fit(dataset, verbose=0, callbacks=[PeakRecorder()])
print(json.dumps({"step_peak_bytes": peaks, "jit_compile": bool(model.jit_compile)}))
