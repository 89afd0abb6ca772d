"""A finite dataset is cached in the first of several epochs."""
import tensorflow as tf

data = tf.data.Dataset.range(1500).map(lambda i: tf.fill([12000], tf.cast(i, tf.float32))).cache()
for epoch in range(5):
    for batch in data.shuffle(50).batch(10).prefetch(2):
        tf.reduce_mean(batch)
