"""An augmenter that seeds a shuffle with its call count."""
import tensorflow as tf


class Augmenter:
    calls = 0

    def __call__(self, batch):
        self.calls += 1
        return tf.random.shuffle(batch, seed=self.calls)  # culprit


augment = Augmenter()
for step in range(2500):
    tf.reduce_mean(augment(tf.ones([16, 4])) * 2)
