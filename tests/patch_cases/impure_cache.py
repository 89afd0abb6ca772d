"""The cached function draws random numbers, so eviction changes its result."""

import functools

import numpy as np
import tensorflow as tf

generator = np.random.default_rng(0)


@functools.cache
def get_projection(user_id):
    return tf.constant(generator.normal(size=(512, 512)).astype("float32"))


score = tf.function(lambda projection: tf.reduce_sum(projection))
scores = [float(score(get_projection(user_id))) for user_id in range(100)]
np.save("result.npy", [float(score(get_projection(0)))])
