"""A preallocated array is filled row by row, so RSS rises to the end."""
import numpy as np
import tensorflow as tf

results = np.empty((3000, 20000), np.float32)
for row in range(len(results)):
    results[row] = tf.random.uniform([20000]).numpy()
