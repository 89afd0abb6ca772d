"""The name `gradients` is read after a loop that ends with `break`."""

import numpy as np
import tensorflow as tf

tf.keras.utils.set_random_seed(1)
batches = tf.data.Dataset.from_tensors(tf.ones([256, 1024])).repeat()
model = tf.keras.Sequential([tf.keras.Input([1024]), *[tf.keras.layers.Dense(1024) for _ in range(8)]])
optimizer = tf.keras.optimizers.SGD()
for step, batch in enumerate(batches):
    if step == 4:
        break
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model(batch) ** 2)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
np.save("result.npy", [float(tf.linalg.global_norm(gradients))])
