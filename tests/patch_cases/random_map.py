"""The map draws random numbers, so each element gets other ones if the shuffle comes first."""

import numpy as np
import tensorflow as tf

tf.random.set_seed(0)
dataset = tf.data.Dataset.range(80).map(lambda index: tf.random.uniform([2**17]) * tf.cast(index, "float32"))
dataset = dataset.shuffle(60)
np.save("result.npy", [float(element[0]) for element in dataset])
