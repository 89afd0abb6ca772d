"""Progressive resizing: five steps at 32 px, then five at 256 px. The second phase needs 64 times the activations."""

import keras
import tensorflow as tf

model = keras.Sequential(
    [keras.Input((None, None, 3)), *[keras.layers.Conv2D(64, 3, padding="same", activation="relu") for _ in range(4)]]
)
optimizer = keras.optimizers.SGD(0.01)


@tf.function
def train_step(images):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model(images))
    optimizer.apply_gradients(
        zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables, strict=True)
    )


for _ in range(5):
    train_step(tf.zeros([64, 32, 32, 3]))
for _ in range(5):
    train_step(tf.zeros([64, 256, 256, 3]))
