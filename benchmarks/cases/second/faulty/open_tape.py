"""One tape around the whole loop, in a function."""
import tensorflow as tf


def simulate(weights, steps):
    total = 0.0
    with tf.GradientTape():  # culprit
        for _ in range(steps):
            state = tf.sigmoid(tf.random.normal([200, 200]) @ weights)
            total += float(tf.reduce_mean(state))
    return total


print(simulate(tf.Variable(tf.random.normal([200, 200])), 700))
