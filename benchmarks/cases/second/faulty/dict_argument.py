"""A method passes a counter to its traced function, after a healthy warm-up."""
import keras
import numpy as np
import tensorflow as tf

model = keras.Sequential([keras.Input((20,)), keras.layers.Dense(20, "tanh"), keras.layers.Dense(20)])
model.compile("adam", "mse")
model.fit(np.ones((256, 20)), np.ones((256, 20)), epochs=5, verbose=0)


class Sampler:
    @tf.function
    def draw(self, x, options):
        for _ in range(4):
            x = model(x) / float(options["round"] + 1)
        return x

    def run(self):
        for number in range(70):
            self.draw(tf.ones([2, 20]), {"round": number})  # culprit


Sampler().run()
