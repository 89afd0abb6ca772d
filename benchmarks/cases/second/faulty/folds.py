"""Cross-validation with a functional model for each fold."""
import keras
import numpy as np


def build():
    inputs = keras.Input((16, 16, 3))
    x = keras.layers.Conv2D(16, 3, activation="relu")(inputs)
    x = keras.layers.Dense(256, "relu")(keras.layers.Flatten()(x))
    model = keras.Model(inputs, keras.layers.Dense(1)(x))
    model.compile("rmsprop", "mse")
    return model


def evaluate(fold):
    x = np.random.default_rng(fold).random((32, 16, 16, 3), dtype=np.float32)
    return build().fit(x, x[:, 0, 0, 0], verbose=0).history["loss"][0]  # culprit


print([evaluate(fold) for fold in range(9)])
