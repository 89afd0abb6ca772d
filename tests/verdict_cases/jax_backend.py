"""Run: KERAS_BACKEND=jax tfmemprof run --gpu 256MiB jax_backend.py
Weights and Adam slots take 3 x 256 MiB, so the model cannot fit.
Expected: a statement that JAX memory is not measured."""

import keras
import numpy as np
import tensorflow as tf

dataset = tf.data.Dataset.from_tensor_slices((np.ones((24, 8192), "float32"), np.ones((24, 8192), "float32"))).batch(8)
model = keras.Sequential([keras.Input((8192,)), keras.layers.Dense(8192, kernel_initializer="zeros")])
model.compile("adam", "mse")
model.fit(dataset, verbose=0)
