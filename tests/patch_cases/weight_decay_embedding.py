"""Attention blocks with no mask or dropout are recomputed. Sparse gradients can be accumulated."""

import numpy as np
from tensorflow import keras

keras.utils.set_random_seed(0)


@keras.utils.register_keras_serializable()
class Encoder(keras.layers.Layer):
    def __init__(self, activation="gelu", dropout_rate=0.0, **kwargs):
        super().__init__(**kwargs)
        self.attention = keras.layers.MultiHeadAttention(4, 8, dropout=dropout_rate)
        self.normalization = keras.layers.LayerNormalization()
        self.mlp = keras.Sequential(
            [keras.layers.Dense(128, activation, kernel_regularizer="l2"), keras.layers.Dense(32)]
        )

    def call(self, x, training=None):
        x = self.normalization(x + self.attention(x, x, use_causal_mask=True, training=training))
        return x + self.mlp(x)


tokens = np.random.randint(0, 50, (48, 128))
layers = [keras.layers.Embedding(50, 32), *[Encoder() for _ in range(4)], keras.layers.GlobalAveragePooling1D()]
model = keras.Sequential([keras.Input((128,), dtype="int32"), *layers, keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.01, weight_decay=0.1), "mse")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(tokens, np.random.rand(48), batch_size=16, verbose=0)
model.save("model.keras")
loaded_model = keras.models.load_model("model.keras", compile=False)
np.save("result.npy", np.concatenate([weight.ravel() for weight in loaded_model.get_weights()]) - initial_weights)
