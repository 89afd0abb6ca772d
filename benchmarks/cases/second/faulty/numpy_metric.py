"""A metric in NumPy, wrapped anew on every eager step."""
import numpy as np
import tensorflow as tf


class Evaluator:
    def median_error(self, errors):
        return tf.py_function(lambda values: np.median(values.numpy()), [errors], tf.float32)  # culprit


evaluator = Evaluator()
for step in range(2500):
    evaluator.median_error(tf.random.normal([64]))
