"""A recomputed block must receive the Keras mask."""

import keras
import numpy as np
from keras import layers


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.supports_masking = True
        self.attention = layers.MultiHeadAttention(4, 8)
        self.dense = layers.Dense(32)

    def call(self, x):
        return self.dense(x + self.attention(x, x))


keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
tokens = rng.integers(1, 50, (48, 128)) * (np.arange(128) < rng.integers(8, 64, (48, 1)))
model = keras.Sequential(
    [
        keras.Input((128,), dtype="int32"),
        layers.Embedding(
            50, 32, mask_zero=True, embeddings_initializer=keras.initializers.RandomNormal(stddev=1.0, seed=1)
        ),
    ]
)
for _ in range(4):
    model.add(Block())
model.add(layers.GlobalAveragePooling1D())
model.add(layers.Dense(1))
model.compile(keras.optimizers.SGD(0.01), "mse")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(tokens, rng.normal(size=48), batch_size=16, verbose=0, shuffle=False)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
