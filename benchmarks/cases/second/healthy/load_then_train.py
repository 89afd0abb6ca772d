"""Loads its data into a list, stacks it, and trains."""
import keras
import numpy as np

images = np.stack([np.random.rand(48, 48, 3).astype("float32") for _ in range(1500)])
model = keras.Sequential([keras.Input((48, 48, 3)), keras.layers.Conv2D(4, 3), keras.layers.GlobalMaxPooling2D()])
model.compile("adam", "mse")
model.fit(images, np.zeros((1500, 4)), epochs=3, verbose=0)
