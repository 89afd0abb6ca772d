"""The credential is an invented marker, on a line that allocates nothing."""

import tensorflow as tf

HF_TOKEN = "FAKE_SOURCE_NEIGHBOR_111"
weights = tf.Variable(tf.zeros([4096, 1024]))
