"""Pure maps give the same elements in the same order in each epoch, wherever the shuffle is."""

import numpy as np
import tensorflow as tf

tf.random.set_seed(0)
dataset = tf.data.Dataset.range(80).map(lambda index: tf.fill([2**16], index), num_parallel_calls=2)
dataset = dataset.shuffle(60).batch(2)
np.save("result.npy", [float(batch[0, 0]) for _ in range(3) for batch in dataset])
