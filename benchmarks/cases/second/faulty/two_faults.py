"""Keeps arrays, and also retraces."""
import numpy as np
import tensorflow as tf


@tf.function
def scale(x, factor):
    for _ in range(30):
        x = tf.tanh(x) * factor
    return x


frames = []
for step in range(80):
    scale(tf.ones([4]), step / 10)
    frames.append(np.ones((500, 500)))  # culprit
