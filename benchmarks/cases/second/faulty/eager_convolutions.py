"""Eager convolutions over clips of any length."""
import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import tensorflow as tf


def features(clip, filters):
    return tf.nn.conv2d(clip, filters, 1, "VALID")  # culprit


filters = tf.ones([3, 3, 2, 8])
for length in range(10, 1300):
    features(tf.ones([1, 6, length, 2]), filters)
