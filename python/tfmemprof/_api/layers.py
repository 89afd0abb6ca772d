"""Gives a profiler the figures of single layers."""

import warnings
from typing import Any

from tfmemprof._api import functions
from tfmemprof.runtime import layer_calls, layers


def watch_layer(layer: Any, profiler: Any, name: str) -> bool:
    """False if the layer's calls cannot be followed from within, so that its caller has to open the scope."""

    def open_scope() -> Any:
        return profiler.profile_context(name)

    if layer_calls.watch(layer, (id(profiler), name), open_scope):
        if hasattr(profiler, "_watch_layer"):
            profiler._watch_layer(layers.number_of(layer), name)
        return True
    if not callable(getattr(layer, "call", None)):
        return False
    layer.call = functions.around(layer.call, lambda call: (open_scope(), call))
    return True


def prepare_model(model: Any) -> None:
    if not layers.constructed_at(model):
        layer_calls.forget_traces(model)
    if getattr(model, "jit_compile", False) is True:
        warnings.warn(
            "XLA runs this model as one op, so its layers get no figures under fit, evaluate or predict;"
            " compile it with jit_compile=False to see them",
            stacklevel=3,
        )
