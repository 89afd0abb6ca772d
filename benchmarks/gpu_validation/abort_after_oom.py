"""Runs a dense model out of memory under XLA, with a `memory_limit` of 3000 MiB."""

import tensorflow as tf

limit = tf.config.LogicalDeviceConfiguration(memory_limit=3000)
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("GPU")[0], [limit])
import keras  # noqa: E402

BATCH_SIZE = 512
HIDDEN_WIDTH = 2048


def load_readings(row_count: int) -> tf.data.Dataset:
    row = (tf.ones((32,)), tf.zeros((1,)))
    return tf.data.Dataset.from_tensors(row).repeat(row_count).batch(BATCH_SIZE)


def prepare_dataset(dataset: tf.data.Dataset) -> tf.data.Dataset:
    dataset = dataset.map(lambda features, target: (tf.math.log1p(features), target))
    dataset = dataset.batch(BATCH_SIZE)
    return dataset.prefetch(1)


layers = [keras.layers.Dense(HIDDEN_WIDTH, activation="relu") for _ in range(8)]
model = keras.Sequential([*layers, keras.layers.Dense(1)])
model.compile("adam", "mse")
dataset = prepare_dataset(load_readings(BATCH_SIZE * BATCH_SIZE * 3))
model.fit(dataset, steps_per_epoch=3, shuffle=False, verbose=0)
