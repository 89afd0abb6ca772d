"""A recomputed block must reuse the dropout mask of the forward pass."""

import keras
import numpy as np

keras.utils.set_random_seed(0)


class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.expand = keras.layers.Dense(512, activation="gelu")
        self.project = keras.layers.Dense(64)
        self.dropout = keras.layers.Dropout(0.5)

    def call(self, x, training=False):
        return x + 0.1 * self.project(self.dropout(self.expand(x), training=training))


model = keras.Sequential([keras.Input((64, 64)), *[Block() for _ in range(6)], keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.01), "mse")
features = np.random.rand(128, 64, 64).astype("float32")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(features, features[..., :1], batch_size=32, epochs=2, shuffle=False, verbose=0)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
