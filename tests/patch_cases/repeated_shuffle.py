"""A parallel map after the shuffle would prevent its fusion with `repeat`, and change the order of later epochs."""

import numpy as np
import tensorflow as tf

tf.random.set_seed(0)
dataset = tf.data.Dataset.range(80).map(lambda index: tf.fill([2**16], index), num_parallel_calls=2)
dataset = dataset.shuffle(60).repeat()
np.save("result.npy", [float(element[0]) for element in dataset.take(200)])
