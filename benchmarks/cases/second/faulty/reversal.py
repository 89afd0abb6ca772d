"""A gradient-reversal head that is built anew for each domain."""
import tensorflow as tf


class Head:
    def __init__(self):
        self.weights = tf.Variable(tf.random.normal([700, 700]))
        self.apply = tf.function(self._apply)

    def _apply(self, x):
        @tf.custom_gradient
        def reverse(y):
            return tf.identity(y), lambda upstream: -upstream * tf.sign(y)

        return tf.reduce_sum(reverse(x @ self.weights))  # culprit


for domain in range(45):
    Head().apply(tf.ones([4, 700]))
