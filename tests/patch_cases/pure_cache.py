"""A pure function gives the same tensor again after an eviction."""

import functools

import numpy as np
import tensorflow as tf


@functools.cache
def get_table(offset):
    return tf.fill([512, 512], float(offset))


score = tf.function(lambda table: tf.reduce_sum(table))
np.save("result.npy", [float(score(get_table(offset))) for offset in [*range(100), 1]])
