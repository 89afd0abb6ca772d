"""One line fills a ring buffer, and another replaces its entries until the end."""
import collections

import tensorflow as tf

buffer = collections.deque((tf.fill([20000], 0.5) for _ in range(1500)), maxlen=1500)
for step in range(1400):
    buffer.append(tf.random.uniform([20000]))
    tf.reduce_mean(buffer[step] * 2)
