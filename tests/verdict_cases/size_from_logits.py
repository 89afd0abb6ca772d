"""A kernel output decides a size. On a real GPU row_count is 99,999 and the buffer takes 6.1 GiB."""

import tensorflow as tf

weights = tf.Variable(tf.range(100_000, dtype=tf.float32)[None] * tf.ones([8, 1]))
compute_logits = tf.function(lambda features: features @ weights)
for _ in range(3):
    logits = compute_logits(tf.ones([1, 8]))
    row_count = int(tf.argmax(logits[0]))
    buffer = tf.ones([row_count, 16_384])
