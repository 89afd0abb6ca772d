"""Every step has the same signature, and keeps 1 MiB. The job runs out of memory after about a thousand steps."""

import tensorflow as tf

weights = tf.Variable(tf.ones([1024, 1024]))
compute_embeddings = tf.function(lambda features: features @ weights)
embeddings = []
for _ in range(20_000):
    embeddings.append(compute_embeddings(tf.ones([256, 1024])))
