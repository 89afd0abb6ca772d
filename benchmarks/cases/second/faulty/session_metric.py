"""A session loop that builds its accuracy op on every step."""
import numpy as np
import tensorflow.compat.v1 as tf

graph = tf.Graph()
with graph.as_default(), tf.Session() as session:
    x = tf.placeholder(tf.float32, [None, 10])
    logits = x @ tf.get_variable("w", [10, 3])
    session.run(tf.global_variables_initializer())
    for step in range(250):
        accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), step % 3), tf.float32))  # culprit
        session.run(accuracy, {x: np.ones((4, 10))})
