"""A compiled Keras model is given batches of every size."""
import keras
import numpy as np

model = keras.Sequential([keras.Input((12,)), keras.layers.Dense(24, "gelu"), keras.layers.Dense(3, "softmax")])
model.compile(jit_compile=True)
for size in range(1, 70):
    model.predict_on_batch(np.ones((size, 12), "float32"))  # culprit
