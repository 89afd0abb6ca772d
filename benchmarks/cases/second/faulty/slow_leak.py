"""20 KiB a step, under a sawtooth of 500 MiB."""
import tensorflow as tf

kept, epoch = [], []
for step in range(2000):
    epoch.append(tf.fill([512, 1024], 1.0))
    summary = tf.fill([5120], float(step))
    kept.append(summary)  # culprit
    if len(epoch) == 250:
        epoch.clear()
