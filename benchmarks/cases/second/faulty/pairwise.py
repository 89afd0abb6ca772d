"""Pairwise distances by broadcasting, inside a traced method."""
import tensorflow as tf


class Index:
    def __init__(self):
        self.points = tf.random.normal([1500, 40])

    @tf.function
    def nearest(self, queries):
        differences = queries[:, None] - self.points[None]  # culprit
        return tf.argmin(tf.norm(differences, axis=-1), axis=1)


index = Index()
for size in [20, 30, 1400, 25]:
    index.nearest(tf.random.normal([size, 40]))
