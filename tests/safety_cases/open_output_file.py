"""Writes one row for each batch inside a `with open(...)` block, and holds a lock file until `finally`."""

import os

import tensorflow as tf

score_batch = tf.function(lambda batch: tf.reduce_sum(batch))
open("score.lock", "x").close()
try:
    with open("scores.csv", "w") as output_file:
        for index in range(100):
            output_file.write(f"{index},{float(score_batch(tf.ones([8, 8])))}\n")
finally:
    os.remove("score.lock")
