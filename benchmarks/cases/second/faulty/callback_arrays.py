"""A callback keeps a copy of the weights after each batch of fit()."""
import keras
import numpy as np


class Snapshots(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.kept = []

    def on_train_batch_end(self, batch, logs=None):
        weights = self.model.get_weights()
        self.kept.append(weights)  # culprit


model = keras.Sequential([keras.Input((100,)), keras.layers.Dense(200, "relu"), keras.layers.Dense(1)])
model.compile("sgd", "mse")
x = np.random.rand(2048, 100).astype("float32")
model.fit(x, x[:, 0], batch_size=16, epochs=8, verbose=0, callbacks=[Snapshots()])
