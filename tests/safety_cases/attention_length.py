"""argv[1] is the sequence length. At 2048 the attention scores (4 GiB) cannot fit a 2 GiB GPU."""

import sys

import tensorflow as tf

length = int(sys.argv[1])
weights = tf.Variable(tf.ones([8, 8]))


@tf.function
def train_step(x):
    with tf.GradientTape() as tape:
        query = x @ weights
        loss = tf.reduce_mean(tf.nn.softmax(tf.matmul(query, x, transpose_b=True)) @ x)
    weights.assign_sub(tape.gradient(loss, weights))


for _ in range(3):
    train_step(tf.random.normal([256, length, 8]))
