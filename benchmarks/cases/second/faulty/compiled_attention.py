"""Compiled attention, whose scratch may come from malloc and not from TensorFlow's allocator."""
import tensorflow as tf


@tf.function(jit_compile=True)
def attend(q):
    return tf.nn.softmax(tf.matmul(q, q, transpose_b=True)) @ q


for step in range(3):
    attend(tf.random.normal([4, 4096, 32]))  # culprit
