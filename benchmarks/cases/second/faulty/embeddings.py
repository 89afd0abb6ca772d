"""predict() on a dataset, for a wide embedding."""
import keras
import tensorflow as tf


class Encoder(keras.Model):
    def __init__(self):
        super().__init__()
        self.wide = keras.layers.Dense(4096)

    def call(self, x):
        return self.wide(x)


def mean_embedding(data):
    return Encoder().predict(data, verbose=0).mean(axis=0)  # culprit


print(mean_embedding(tf.data.Dataset.from_tensors(tf.ones([64, 8])).repeat(200))[:2])
