"""Every patch must run under MirroredStrategy."""

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
BATCH_SIZE_PER_REPLICA = 8192
with strategy.scope():
    model = keras.Sequential(
        [keras.Input((8,)), *(keras.layers.Dense(96, "relu") for _ in range(4)), keras.layers.Dense(1)]
    )
    model.compile(keras.optimizers.SGD(0.01), "mse")
initial_weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
model.fit(
    np.ones((49152, 8), "f"),
    np.ones(49152, "f"),
    batch_size=BATCH_SIZE_PER_REPLICA * strategy.num_replicas_in_sync,
    verbose=0,
)
np.save("result.npy", np.concatenate([weight.ravel() for weight in model.get_weights()]) - initial_weights)
