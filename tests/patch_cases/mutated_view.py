"""The array changes after its view is stored, so a copy would keep other values."""

import numpy as np
import tensorflow as tf

make_output = tf.function(lambda step: tf.fill([512, 512], step))
corners = []
for step in range(100):
    output = make_output(tf.constant(float(step))).numpy()
    corners.append(output[:2, :2])
    output *= 2
np.save("result.npy", corners)
