"""Follows the batches of `fit`, `evaluate` and `predict`, in Keras 3 and in Keras 2. Needs no hooks."""

import functools
import importlib
import weakref
from typing import Any

from tfmemprof import _core
from tfmemprof.runtime import executions, steps
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import after, harmless

# By list of callbacks, the number of the batch that has begun. A callback may itself call `predict`.
_first_batches: "weakref.WeakKeyDictionary[Any, int]" = weakref.WeakKeyDictionary()
# `fit` hands its own list of callbacks to the `evaluate` that validates.
_of_fits: "weakref.WeakSet[Any]" = weakref.WeakSet()
# By list of callbacks, in Keras 3 with `steps_per_execution`.
_epoch_counters: "weakref.WeakKeyDictionary[Any, executions.EpochCounter]" = weakref.WeakKeyDictionary()


def _has_multi_batch_executions(model: Any) -> bool:
    """False in Keras 2, which passes the true batch numbers to the callbacks."""
    steps_per_execution = getattr(model, "__dict__", {}).get("steps_per_execution")
    return isinstance(steps_per_execution, int) and steps_per_execution > 1


def _count_batches(callbacks: Any, first: int, last: int) -> int:
    if _has_multi_batch_executions(callbacks.model) and callbacks in _epoch_counters:
        return _epoch_counters[callbacks].count_batches(callbacks.model, first)
    return max(1, last - first + 1)


def _follow_callbacks(module: Any) -> None:
    def begin(name: str, _: None, callbacks: Any, batch: int, *_args: Any, **_kwargs: Any) -> None:
        _first_batches[callbacks] = batch
        if batch == 0 and _has_multi_batch_executions(callbacks.model):
            _epoch_counters[callbacks] = executions.EpochCounter(callbacks.model, is_training=name == "train")
        if steps.listener is not None:
            steps.listener(name)
        if steps.waiting:
            steps.begin()

    def end(name: str, _: None, callbacks: Any, batch: int, *_args: Any, **_kwargs: Any) -> None:
        count = _count_batches(callbacks, int(_first_batches.pop(callbacks, batch)), int(batch))
        _core.count_batches(name, count)
        if name == "test" and callbacks in _of_fits:
            _core.count_steps(_core.StepKind.PHASE, "validation", count)
        if steps.waiting:
            steps.end(certainly=True)

    after(module.CallbackList, "on_train_begin", lambda _, callbacks, *_args, **_kwargs: _of_fits.add(callbacks))
    for name in ("train", "test", "predict"):
        after(module.CallbackList, f"on_{name}_batch_begin", functools.partial(begin, name))
        after(module.CallbackList, f"on_{name}_batch_end", functools.partial(end, name))


def _follow_keras_2(training: Any) -> None:
    _follow_callbacks(importlib.import_module(training.__name__.removesuffix("engine.training") + "callbacks"))


def follow() -> None:
    when_imported("keras.src.callbacks.callback_list", harmless(_follow_callbacks))
    when_imported("keras.src.trainers.epoch_iterator", harmless(executions.follow_epoch_iterator))
    for package in ("keras", "tf_keras"):
        when_imported(f"{package}.src.engine.training", harmless(_follow_keras_2))
