"""Whether a `tf.function` is being traced."""

from typing import Any

from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.eager.context import executing_eagerly
from tensorflow.python.framework.ops import inside_function


def is_tracing() -> bool:
    return not executing_eagerly() and bool(inside_function())


def as_if_called_directly(function: Any) -> Any:
    """AutoGraph stops at a wrapper of ours, and would leave the user's function behind it unconverted."""
    if is_tracing() and ag_ctx.control_status_ctx().status == ag_ctx.Status.ENABLED:
        return autograph.convert(recursive=True)(function)
    return function
