"""Trains, saves a checkpoint and writes predictions, as an ordinary training script does."""

import keras
import numpy as np

keras.utils.set_random_seed(0)
features = np.random.rand(2048, 8).astype("float32")
labels = features.sum(axis=1)
model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.05), "mse")
checkpoint = keras.callbacks.ModelCheckpoint("best.keras", monitor="loss", save_best_only=True)
history = model.fit(features, labels, epochs=5, verbose=0, callbacks=[checkpoint])
predictions = model.predict(features, verbose=0)
np.savetxt("predictions.csv", predictions)
print("loss", history.history["loss"][-1], "nan_count", int(np.isnan(predictions).sum()))
