"""Batches are padded to their longest sequence; all are short."""

import keras
import numpy as np
import tensorflow as tf

lengths = [64, 96, 80, 72, 128, 64]
dataset = tf.data.Dataset.from_generator(
    lambda: ((np.ones((32, length), "int32"), np.ones(32, "float32")) for length in lengths),
    output_signature=(tf.TensorSpec([32, None], tf.int32), tf.TensorSpec([32])),
)
tokens = keras.Input((None,), dtype="int32")
x = keras.layers.Embedding(1000, 64)(tokens)
x = keras.layers.MultiHeadAttention(8, 8)(x, x)
model = keras.Model(tokens, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling1D()(x)))
model.compile("sgd", "mse", jit_compile=False)
model.fit(dataset, verbose=0, shuffle=False)
