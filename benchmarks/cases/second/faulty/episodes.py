"""Episodes and their steps refer to each other, and the collector is off."""
import gc

import tensorflow as tf

gc.disable()


class Episode:
    def __init__(self):
        self.frames = tf.random.uniform([256, 256])  # culprit
        self.steps = [{"episode": self, "at": at} for at in range(3)]


for number in range(600):
    episode = Episode()
    float(tf.reduce_sum(episode.frames @ episode.frames))
