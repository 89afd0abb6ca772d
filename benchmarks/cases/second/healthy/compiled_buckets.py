"""A compiled function sees four shapes, over and over."""
import tensorflow as tf

score = tf.function(lambda x: tf.reduce_sum(tf.nn.softmax(x @ tf.transpose(x))), jit_compile=True)
for request in range(3000):
    score(tf.ones([16 << request % 4, 8]))
