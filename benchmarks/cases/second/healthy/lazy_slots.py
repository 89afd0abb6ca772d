"""Layers are unfrozen one by one, and each gets its optimizer slots then."""
import keras
import tensorflow as tf

weights = [tf.Variable(tf.zeros([700, 700])) for _ in range(12)]
optimizers = [keras.optimizers.Adam() for _ in weights]
for step in range(90):
    for weight, optimizer in list(zip(weights, optimizers))[: step // 3 + 1]:
        optimizer.apply_gradients([(tf.ones_like(weight), weight)])
