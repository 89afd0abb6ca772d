"""Models and tensors of known sizes, for the tests that run TensorFlow in pytest's own process."""

import gc
import inspect

import numpy as np

from tfmemprof.profiler import tf


def tensor_of(megabytes):
    return tf.fill([megabytes * 2**18], 1.0)


def small_model():
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [tf.keras.Input((64,)), layers.Dense(1024, activation="relu", name="wide"), layers.Dense(8, name="narrow")]
    )
    model.compile("sgd", "mse")
    return model


def data_of(rows):
    return np.ones((rows, 64), "float32"), np.zeros((rows, 8), "float32")


def settle():
    """So that no garbage of an earlier test is freed while this one measures."""
    gc.collect()


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [one.name if one.default is one.empty else (one.name, one.default) for one in found if one.name != "self"]
