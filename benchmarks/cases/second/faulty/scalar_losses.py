"""Only scalars are kept, but very many."""
import tensorflow as tf

x = tf.ones([8])
losses = []
for step in range(60000):
    loss = tf.reduce_sum(x)
    losses.append(loss)  # culprit
print(len(losses))
