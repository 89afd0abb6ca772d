"""A trainer class that keeps its logits, all inside main()."""
import keras
import tensorflow as tf


class Trainer:
    def __init__(self):
        self.model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(64, "relu"), keras.layers.Dense(500)])
        self.optimizer = keras.optimizers.Adam()
        self.history = {"logits": [], "step": []}

    @tf.function
    def step(self, x):
        with tf.GradientTape() as tape:
            logits = self.model(x)
            loss = tf.reduce_mean(logits**2)
        weights = self.model.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return logits

    def train(self, steps):
        for number in range(steps):
            logits = self.step(tf.random.normal([32, 32]))
            self.history["logits"].append(logits)  # culprit
            self.history["step"].append(number)


def main():
    trainer = Trainer()
    trainer.train(1500)


main()
