"""The block's code is pure, but its constructor is given a layer that draws random numbers. The loss is a sum."""

import keras
import numpy as np

keras.utils.set_random_seed(0)


class Block(keras.layers.Layer):
    def __init__(self, activation):
        super().__init__()
        self.expand = keras.layers.Dense(512, activation=activation)
        self.project = keras.layers.Dense(64)

    def call(self, x):
        return x + 0.1 * self.project(self.expand(x))


def apply_noisy_relu(x):
    return keras.ops.relu(x) * keras.random.uniform((), seed=seed_generator)


seed_generator = keras.random.SeedGenerator(1)
model = keras.Sequential([keras.Input((64, 64)), *[Block(apply_noisy_relu) for _ in range(6)], keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(1e-6), keras.losses.MeanSquaredError(reduction="sum"))
features = np.random.rand(96, 64, 64).astype("float32")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(features, features[..., :1], batch_size=32, verbose=0)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
