"""Opens scopes around the eager calls of chosen Keras layers. It stores nothing on them, so they save as ever."""

import contextlib
import functools
import importlib
import weakref
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from tfmemprof.runtime.wrapping import after, replace

_Opener = Callable[[], AbstractContextManager[Any]]
_openers: dict[int, dict[Hashable, _Opener]] = {}


def _open_all(layer: Any) -> contextlib.ExitStack:
    stack = contextlib.ExitStack()
    for opener in list(_openers[id(layer)].values()):
        stack.enter_context(opener())
    return stack


@functools.cache
def _follow_keras_3() -> None:
    from keras.src.ops.operation import Operation, any_symbolic_tensors

    def make(original: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
            if id(layer) not in _openers or not tf.executing_eagerly() or any_symbolic_tensors(args, kwargs):
                return original(layer, *args, **kwargs)
            with _open_all(layer):
                return original(layer, *args, **kwargs)

        return wrapper

    # A layer gets here once it is built, so its weights do not count as a call's memory.
    replace(Operation, "__call__", make)


@functools.cache
def _follow_keras_2(engine: str) -> None:
    def enter(_: Any, call: Any) -> None:
        if id(call._state["layer"]) in _openers and tf.executing_eagerly() and not call._build_graph:
            call._tfmemprof_scopes = _open_all(call._state["layer"])

    def leave(_: Any, call: Any, *_args: Any) -> None:
        if (scopes := call.__dict__.pop("_tfmemprof_scopes", None)) is not None:
            scopes.close()

    manager = importlib.import_module(f"{engine}.base_layer_utils").CallContextManager
    after(manager, "__enter__", enter)
    after(manager, "__exit__", leave)


def watch(layer: Any, key: Hashable, opener: _Opener) -> bool:
    """False if it is no Keras layer. A second opener with the same key replaces the first."""
    modules = [kind.__module__ for kind in type(layer).__mro__ if kind.__name__ == "Layer"]
    if "keras.src.layers.layer" in modules:
        _follow_keras_3()
    elif bases := [module for module in modules if module.endswith(".engine.base_layer")]:
        _follow_keras_2(bases[0].removesuffix(".base_layer"))
    else:
        return False
    if id(layer) not in _openers:
        _openers[id(layer)] = {}
        weakref.finalize(layer, _openers.pop, id(layer))
    _openers[id(layer)][key] = opener
    return True


def forget_traces(model: Any) -> None:
    """Has Keras trace the model again. Graphs from before we attached do not say which layer a node is of."""
    for name in ("train_function", "test_function", "predict_function"):
        if getattr(model, name, None) is not None:
            setattr(model, name, None)
