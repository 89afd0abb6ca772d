"""Records where a simulation is uncertain: tensor work depends on an unknown value, or is another framework's."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from tensorflow.python.framework import ops

from tfmemprof import _core
from tfmemprof._core import Uncertainty
from tfmemprof.runtime import callers, value_flow
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import before, harmless, replace

_ASSERT_MODULES = ("tensorflow.python.ops.check_ops", "tensorflow.python.ops.control_flow_assert")


@harmless
def _check_decision(tensor: Any, uncertainty: Uncertainty) -> bool:
    """Returns whether the value is unknown and one of TensorFlow's asserts reads it. Those are taken to pass."""
    if not _core.is_made_up(tensor):
        return False
    frames = callers.iterate_frames(sys._getframe())
    reader = next(frame for frame in frames if not callers.is_wrapper(frame) and frame.f_globals is not vars(ops))
    if reader.f_globals.get("__name__") in _ASSERT_MODULES:
        return True
    _core.record_uncertainty(uncertainty)
    return False


def _wrap_bool(original: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda tensor: _check_decision(tensor, Uncertainty.BRANCH) or original(tensor)


def _check_index(tensor: Any) -> None:
    _check_decision(tensor, Uncertainty.SHAPE)


def _check_read(tensor: Any) -> None:
    if _core.is_made_up(tensor) and (uncertainty := value_flow.find_uncertainty(sys._getframe())) is not None:
        _core.record_uncertainty(uncertainty)


def _check_keras_backend(config: Any) -> None:
    if config.backend() != "tensorflow":
        _core.set_property("other_framework", f"Keras's {config.backend()} back end")


def _watch_framework(name: str, owner: Any, method: str) -> None:
    record = functools.cache(lambda: _core.set_property("other_framework", name))
    before(owner, method, lambda *_args, **_kwargs: record())


@harmless
def install_hooks() -> None:
    # No value or allocation of another framework is known. Libraries import these without using them.
    when_imported("keras.src.backend.config", _check_keras_backend)
    when_imported("torch.nn", lambda module: _watch_framework("PyTorch", module.Parameter, "__new__"))
    when_imported("jax._src.xla_bridge", lambda module: _watch_framework("JAX", module, "backends"))
    replace(ops._EagerTensorBase, "__bool__", _wrap_bool)
    before(ops._EagerTensorBase, "__index__", _check_index)
    # Every other conversion goes through this one.
    before(ops._EagerTensorBase, "_numpy", _check_read)
