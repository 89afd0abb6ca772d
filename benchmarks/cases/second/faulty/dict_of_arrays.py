"""Features and labels go into a dataset whole."""
import numpy as np
import tensorflow as tf


def load():
    features = {"image": np.ones((20000, 64, 64), np.float32), "weight": np.ones(20000)}
    return tf.data.Dataset.from_tensor_slices((features, np.zeros(20000))).batch(500)  # culprit


print(sum(float(tf.reduce_sum(features["image"])) for features, _ in load()))
