"""A slow consumer behind a deep prefetch of whole batches."""
import time

import tensorflow as tf


def batches():
    data = tf.data.Dataset.range(6000).map(lambda i: tf.fill([64, 64, 3], tf.cast(i, tf.float32)))
    data = data.batch(20)
    return data.prefetch(250)  # culprit


for batch in batches():
    time.sleep(0.01)
