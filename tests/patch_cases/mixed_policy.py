"""A block's own weight is cast only inside `__call__`, so a second pass fails. The learning rate has a schedule."""

import keras
import numpy as np

keras.utils.set_random_seed(0)
keras.mixed_precision.set_global_policy("mixed_bfloat16")


class Block(keras.layers.Layer):
    def build(self, input_shape):
        self.expand = self.add_weight(shape=(64, 1024))
        self.project = self.add_weight(shape=(1024, 64))

    def call(self, x):
        return x + keras.ops.tanh(x @ self.expand) @ self.project


model = keras.Sequential([keras.Input((64,)), *[Block() for _ in range(6)]])
model.compile(keras.optimizers.SGD(keras.optimizers.schedules.CosineDecay(0.01, 3)), "mse")
features = np.random.rand(6144, 64).astype("float32")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(features, features, batch_size=2048, verbose=0)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
