"""Writes through TensorFlow and Keras: to files, and then to a file system that counts as remote."""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

from tfmemprof import _core
from tfmemprof.launch import session
from tfmemprof.runtime import remote_files

if (child := os.fork()) == 0:
    _core.set_property("worker", "child")  # Or it would leave no capture.
    os._exit(0)
os.waitpid(child, 0)

model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
callbacks = [keras.callbacks.ModelCheckpoint("model.keras"), keras.callbacks.CSVLogger("log.csv", append=True)]
model.fit(np.ones((2, 2)), np.ones(2), verbose=0, callbacks=[*callbacks, keras.callbacks.TensorBoard("runs")])
assert keras.models.load_model("model.keras").count_params() == 3
assert tf.io.gfile.glob("runs/train/events.*") and tf.io.read_file("log.csv").numpy().startswith(b"old\n0,")
checkpoint = tf.train.Checkpoint(step=tf.Variable(1))
manager = tf.train.CheckpointManager(checkpoint, "best", max_to_keep=1)
checkpoint.restore([manager.save(), manager.save()][1]).assert_consumed()
tf.io.gfile.rename("best", "second")
tf.io.gfile.rmtree("doomed")
assert tf.io.gfile.glob("second/*.index") == ["second/ckpt-2.index"] and not tf.io.gfile.exists("doomed")

# TensorFlow's file system in memory stands in for a remote one.
tf.io.write_file("ram://bucket/data", "old")
remote_files._LOCAL_SCHEMES.remove("ram")
assert tf.io.gfile.GFile("ram://bucket/data").read() == "old" and tf.io.read_file("ram://bucket/data") == "old"
tf.io.gfile.copy("ram://bucket/data", "fetched")
data = tf.data.Dataset.range(2)
writes = [
    lambda path: tf.io.gfile.GFile(path, "w").write("new"),
    *(tf.io.gfile.makedirs, tf.io.gfile.remove, tf.io.gfile.rmtree, tf.io.TFRecordWriter),
    lambda path: tf.io.gfile.copy("kept", path),
    lambda path: tf.io.gfile.rename(path, "taken"),
    lambda path: tf.io.write_file(tf.constant(path), "new"),
    lambda path: tf.function(lambda: tf.io.write_file(path, "new"))(),
    lambda path: tf.raw_ops.WriteFile(filename=path, contents="new"),
    *(checkpoint.save, checkpoint.write, data.save, data.cache, data.snapshot, tf.summary.create_file_writer),
    lambda path: tf.saved_model.save(checkpoint, path),
    lambda path: model.save(f"{path}.keras"),
    lambda path: model.save_weights(f"{path}.weights.h5"),
    tf.profiler.experimental.start,
]
for number, write in enumerate(writes):
    try:
        write("ram://bucket/new")
    except Exception as error:  # AutoGraph changes its type.
        assert "ram://bucket" in str(error) and "--allow-writes" in str(error)
    else:
        sys.exit(f"write {number} was not refused")
assert tf.io.gfile.glob("ram://bucket/*") == ["ram://bucket/data"]

# Until the capture is folded, which puts a new file in its place.
add = tf.function(lambda x: tf.while_loop(lambda i, x: i < 60000, lambda i, x: (i + 1, tf.sin(x) + x[::-1]), (0, x)))
while os.path.islink(session.path):
    add(tf.ones(8))
print("done")
