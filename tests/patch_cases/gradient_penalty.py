"""The loss contains a gradient, and `tf.recompute_grad` has no second derivative."""

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)


class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.expand = keras.layers.Dense(1024, "tanh")
        self.project = keras.layers.Dense(16)

    def call(self, x):
        return x + self.project(self.expand(x))


model = keras.Sequential([keras.Input((16,)), *[Block() for _ in range(6)]])
optimizer = keras.optimizers.SGD(1e-3)
for x in tf.data.Dataset.from_tensor_slices(tf.random.normal([3072, 16])).batch(1024):
    with tf.GradientTape() as tape:
        with tf.GradientTape() as inner_tape:
            inner_tape.watch(x)
            y = model(x)
        loss = tf.reduce_mean(y) + tf.reduce_mean(inner_tape.gradient(y, x) ** 2)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights() if weight.ndim == 1]))
