"""Imports TensorFlow for the documented modules, which must import without it too."""

from typing import Any


def load_tensorflow() -> Any:
    """TensorFlow, with the probe attached so that all later tensors are seen. None if it is not installed."""
    try:
        import tensorflow
    except ImportError:
        return None
    from tfmemprof.runtime.attach import attach

    attach()
    return tensorflow


def require(available: bool) -> None:
    if not available:
        raise ImportError("TensorFlow not available; install it with `pip install tensorflow`")


def lazy_attribute(module: str, name: str) -> Any:
    """`tf` and `TF_AVAILABLE`, for a module that imports TensorFlow only when it has to."""
    if name not in ("tf", "TF_AVAILABLE"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    tf = load_tensorflow()
    return tf if name == "tf" else tf is not None
