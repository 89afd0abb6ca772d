"""A bounded cache of tensors, full after a third of the run."""
import functools

import tensorflow as tf


@functools.lru_cache(maxsize=500)
def features(key):
    return tf.fill([30000], float(key))


for request in range(1600):
    tf.reduce_sum(features(request) * 2)
