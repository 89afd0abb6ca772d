"""Trains a small model for three steps: train.py mlp|cnn|transformer BATCH [--sgd] [--no-grappler]."""

import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers

kind, batch = sys.argv[1], int(sys.argv[2])
if "--no-grappler" in sys.argv:
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
if kind == "mlp":
    inputs = keras.Input((256,))
    x = layers.Dense(2048, "relu")(layers.Dense(2048, "relu")(inputs))
elif kind == "cnn":
    inputs = keras.Input((48, 48, 3))
    x = layers.MaxPooling2D()(layers.Conv2D(32, 3, activation="relu")(inputs))
    x = layers.Dense(128, "relu")(layers.Flatten()(layers.Conv2D(64, 3, activation="relu")(x)))
else:
    inputs = keras.Input((128,), dtype="int32")
    x = layers.Embedding(500, 64)(inputs)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
    x = layers.GlobalAveragePooling1D()(x + layers.Dense(64)(layers.Dense(256, "gelu")(x)))
model = keras.Model(inputs, layers.Dense(1)(x))
model.compile("sgd" if "--sgd" in sys.argv else "adam", "mse")
data = tf.data.Dataset.from_tensors((np.ones(inputs.shape[1:], inputs.dtype), [1.0])).repeat(3 * batch)
model.fit(data.batch(batch), verbose=0, shuffle=False)
