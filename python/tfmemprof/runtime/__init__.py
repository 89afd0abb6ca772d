"""Private. The only place that wraps or reads the Python internals of TensorFlow and Keras."""
