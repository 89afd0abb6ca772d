"""A growing list of small dicts."""
import tensorflow as tf

log = []
for step in range(1500):
    values = tf.random.normal([100]).numpy().tolist()
    log.extend({"step": step, "at": at, "value": value} for at, value in enumerate(values))  # culprit
