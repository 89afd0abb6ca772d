"""fit() on an endless generator that is cached."""
import keras
import numpy as np
import tensorflow as tf


def samples():
    while True:
        yield np.random.rand(4000).astype("float32"), 1.0


signature = tf.TensorSpec([4000]), tf.TensorSpec([])
data = tf.data.Dataset.from_generator(samples, output_signature=signature)
data = data.cache().batch(16).prefetch(2)  # culprit
model = keras.Sequential([keras.Input((4000,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(data, steps_per_epoch=100, epochs=4, verbose=0)
