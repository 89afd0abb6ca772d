"""A custom `train_step` scales no loss, and the inputs overflow float16. The blocks are built at the first call."""

import numpy as np
import tensorflow as tf

tf.keras.utils.set_random_seed(0)


class Block(tf.keras.layers.Layer):
    def build(self, input_shape):
        self.expand = tf.keras.layers.Dense(1024, "gelu")
        self.project = tf.keras.layers.Dense(input_shape[-1])

    def call(self, x):
        return x + 0.1 * self.project(self.expand(x))


class Regressor(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.normalization = tf.keras.layers.Normalization(mean=200_000.0, variance=1.0)
        self.normalization.build((None, 16))
        self.blocks = [Block() for _ in range(6)]

    def call(self, x):
        x = self.normalization(x)
        for block in self.blocks:
            x = block(x)
        return x

    def train_step(self, x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self(x) ** 2)
        self.optimizer.apply_gradients(
            zip(tape.gradient(loss, self.trainable_variables), self.trainable_variables, strict=True)
        )
        return {"loss": loss}


model = Regressor()
model.compile(optimizer=tf.keras.optimizers.SGD(0.01))
features = np.random.normal(200_000, 1, (6144, 16)).astype("float32")
model.fit(features, batch_size=2048, verbose=0)
np.save(
    "result.npy",
    np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights if len(weight.shape) == 1]),
)
