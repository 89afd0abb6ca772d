"""Gradient accumulation must keep the number of optimizer updates."""

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
features = np.random.rand(256, 64, 64).astype("float32")
dataset = tf.data.Dataset.from_tensor_slices((features, features[..., :1])).repeat().batch(32)
hidden = [keras.layers.Dense(512, activation="gelu") for _ in range(2)]
model = keras.Sequential([keras.Input((64, 64)), *hidden, keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(1e-3), "mse")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(dataset, steps_per_epoch=8, epochs=4, verbose=0)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
