"""Each epoch builds its pipeline anew and evaluates with Keras."""
import keras
import numpy as np
import tensorflow as tf

model = keras.Sequential([keras.Input((50,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
x = np.random.rand(128, 50).astype("float32")
for epoch in range(25):
    data = tf.data.Dataset.from_tensor_slices((x, x[:, 0])).map(lambda a, b: (a * 2, b)).batch(16)
    model.fit(data, verbose=0, shuffle=False)
    model.evaluate(x, x[:, 0], verbose=0)
