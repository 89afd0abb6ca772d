"""Each partial iteration drops the prefetched elements of a generator that continues, so their number matters."""

import itertools

import numpy as np
import tensorflow as tf

counter = itertools.count()


def generate_elements():
    for _ in range(100):
        yield np.full(2**17, next(counter))


dataset = tf.data.Dataset.from_generator(generate_elements, output_signature=tf.TensorSpec([2**17], "int64"))
dataset = dataset.prefetch(50)
first_values = []
for _ in range(2):
    for element in dataset:
        first_values.append(float(element[0]))
        if len(first_values) % 3 == 0:
            break
        tf.linalg.inv(tf.eye(1024))
np.save("result.npy", first_values)
