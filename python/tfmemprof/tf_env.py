"""TensorFlow's environment. Importing tfmemprof changes none of it."""

import os

__all__ = ["configure_tensorflow_logging"]


def configure_tensorflow_logging() -> None:
    """Hides TensorFlow's INFO messages, unless a level is set already. Call it before importing TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")
