"""Cuts `fit`, `evaluate` and `predict` short, in Keras 3 and in Keras 2.

It shortens the loop over batches, and leaves the arguments alone. So it works for every kind of data, and Keras goes
through the end of an epoch as ever.
"""

import dataclasses
import functools
import importlib
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tfmemprof import _core
from tfmemprof._core import Uncertainty
from tfmemprof.runtime import callers, repetition
from tfmemprof.runtime.cut_limit import Limit, Work
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import after, harmless, hide_frame, replace

# Repeated epochs go on for this long under the default limit, since a program may index its history by epoch.
_REPEATED_EPOCHS_SECONDS = 10.0


@dataclasses.dataclass
class _KerasCall:
    """A `fit`, `evaluate` or `predict` that is running."""

    name: str
    model: Any
    arguments: dict[str, Any]
    graphs: set[Any] = dataclasses.field(default_factory=set)
    has_skipped_batches: bool = False
    has_static_shapes: bool = False
    first_epoch_end: float | None = None

    def list_custom_hooks(self) -> list[str]:
        callbacks = self.arguments.get("callbacks") or []
        return repetition.list_custom_hooks(tf.nest.flatten(getattr(callbacks, "callbacks", callbacks)))

    def has_fixed_step(self) -> bool:
        """Whether the shapes of a batch decide a step's allocations."""
        is_compiled = self.graphs and not self.model.run_eagerly and not tf.config.functions_run_eagerly()
        return bool(is_compiled) and all(map(repetition.depends_only_on_shapes, self.graphs))


class _ThreadState(threading.local):
    call: _KerasCall | None = None


_this_thread = _ThreadState()


def record_function_call(graph: Any) -> None:
    if _this_thread.call is not None:
        _this_thread.call.graphs.add(graph)


@harmless
def _repeats_batches(call: _KerasCall) -> bool:
    has_batch_hook = any("batch" in name for name in call.list_custom_hooks())
    # `predict` keeps each batch's outputs on the device.
    return call.name != "predict" and call.has_static_shapes and not has_batch_hook and call.has_fixed_step()


@harmless
def _repeats_epochs(call: _KerasCall) -> bool:
    return call.has_static_shapes and not call.list_custom_hooks() and call.has_fixed_step()


@harmless
def _record_shapes(call: _KerasCall, adapter: Any, dataset: Any) -> None:
    call.has_static_shapes = repetition.has_static_shapes(adapter, dataset.element_spec)


def _make_skip_test(limit: Limit, adapter: Any, dataset: Any) -> Callable[[], bool]:
    """For one pass over the data. The result is called before each batch past the limit."""
    if (call := _this_thread.call) is not None:
        _record_shapes(call, adapter, dataset)
    is_repetition = functools.cache(lambda: call is not None and _repeats_batches(call))

    def should_skip() -> bool:
        is_skipped = limit.try_skip(None if is_repetition() else Uncertainty.SKIPPED_BATCHES)
        if is_skipped and call is not None:
            call.has_skipped_batches = True
        return is_skipped

    return should_skip


def _should_skip_epochs(limit: Limit, call: _KerasCall, is_stopping: bool) -> bool:
    """`is_stopping` tells that a callback ends the training, which it may have decided on unknown values."""
    if not _repeats_epochs(call):
        if is_stopping:
            _core.record_uncertainty(Uncertainty.SKIPPED_EPOCHS)
        return is_stopping or limit.try_skip(Uncertainty.SKIPPED_EPOCHS)
    call.first_epoch_end = call.first_epoch_end or time.monotonic()
    is_due = limit.timeout is None or time.monotonic() - call.first_epoch_end > _REPEATED_EPOCHS_SECONDS
    return is_stopping or (is_due and limit.try_skip(None))


@harmless
def _rows_asked_for(arguments: dict[str, Any]) -> int | None:
    inputs = tf.nest.flatten(arguments["x"])
    has_rows = arguments.get("steps") is None and len(getattr(inputs[0], "shape", ())) > 0
    return inputs[0].shape[0] if has_rows else None


def _filled_up(outputs: Any, rows: int | None) -> Any:
    """With NaN, which nobody takes for a prediction. The program can then pair them with its labels."""
    arrays = tf.nest.flatten(outputs)
    are_floats = all(isinstance(array, np.ndarray) and array.ndim and array.dtype.kind == "f" for array in arrays)
    if not rows or not are_floats or len({len(array) for array in arrays}) != 1 or len(arrays[0]) >= rows:
        return outputs

    def fill(array: Any) -> Any:
        whole = np.full((rows, *array.shape[1:]), np.nan, array.dtype)
        whole[: len(array)] = array
        return whole

    return tf.nest.map_structure(fill, outputs)


def _bind_arguments(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Empty for a call that `method` is about to refuse."""
    try:
        return dict(inspect.signature(method).bind(*args, **kwargs).arguments)
    except TypeError:
        return {}


def _follow_model(limit: Limit, model_class: type, callback_list: type) -> None:
    def make(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if name == "fit":
                limit.begin_fit()
            else:
                limit.begin(Work.CALL, name, caller := callers.find())
                limit.count(name, caller)
            call = _KerasCall(name, args[0], _bind_arguments(method, args, kwargs))
            outer_call, _this_thread.call = _this_thread.call, call
            try:
                with limit.within_keras():
                    result = method(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                _this_thread.call = outer_call
                if outer_call is not None:
                    outer_call.graphs |= call.graphs
            if name == "predict" and call.has_skipped_batches:
                return _filled_up(result, _rows_asked_for(call.arguments))
            return result

        return wrapper

    def end_epoch(_: None, callbacks: Any, epoch: int, *_args: Any, **_kwargs: Any) -> None:
        model, call = callbacks.model, _this_thread.call
        if model is not None and epoch + 1 < (getattr(callbacks, "params", None) or {}).get("epochs", 0):
            # A loop of the program's own may drive the callbacks.
            call = call or _KerasCall("fit", model, {})
            model.stop_training = _should_skip_epochs(limit, call, bool(getattr(model, "stop_training", False)))

    for name in ("fit", "evaluate", "predict"):
        replace(model_class, name, functools.partial(make, name))
    # Whatever `validation_freq` says, every epoch that runs is validated.
    replace(model_class, "_should_eval", lambda _: lambda *_args: True)
    after(callback_list, "on_epoch_end", end_epoch)


def _follow_keras_3(limit: Limit, models: Any) -> None:
    from keras.src import backend
    from keras.src.callbacks import CallbackList

    if backend.backend() != "tensorflow":
        return
    from keras.src.backend.tensorflow.trainer import TFEpochIterator

    def make(executions: Callable[[Any], Iterator[Any]]) -> Callable[[Any], Iterator[Any]]:
        def wrapper(self: Any) -> Iterator[Any]:
            should_skip = _make_skip_test(limit, self.data_adapter, self._distributed_dataset)
            # `steps_per_execution` is traced into the function, so an execution cannot be split.
            for number, execution in enumerate(executions(self)):
                if number * self.steps_per_execution >= limit.steps and should_skip():
                    # It stops a PyDataset's workers.
                    self.data_adapter.on_epoch_end()
                    return
                yield execution

        return wrapper

    # The first is the newer name.
    name = "_enumerate_iterator" if hasattr(TFEpochIterator, "_enumerate_iterator") else "enumerate_epoch"
    replace(TFEpochIterator, name, make)
    _follow_model(limit, models.Model, CallbackList)


def _follow_keras_2(limit: Limit, training: Any) -> None:
    def make(steps: Callable[[Any], Iterator[int]]) -> Callable[[Any], Iterator[int]]:
        def wrapper(self: Any) -> Iterator[int]:
            # That of `adapt` has no model. It stays whole, since the vocabulary decides the model's size.
            if self._model is None:
                yield from steps(self)
                return
            end = self._initial_step + limit.steps
            should_skip = _make_skip_test(limit, self._adapter, self._dataset)
            for step in steps(self):
                if step >= end and should_skip():
                    return
                yield step

        return wrapper

    replace(training.data_adapter.DataHandler, "steps", make)
    callbacks = importlib.import_module(training.__name__.removesuffix("engine.training") + "callbacks")
    _follow_model(limit, training.Model, callbacks.CallbackList)


def follow(limit: Limit) -> None:
    when_imported("keras.src.models.model", functools.partial(_follow_keras_3, limit))
    for package in ("keras", "tf_keras"):
        when_imported(f"{package}.src.engine.training", functools.partial(_follow_keras_2, limit))
