"""The training and inference loops that the profilers run for the user."""

import itertools
from typing import Any

import tensorflow as tf

from tfmemprof import _core
from tfmemprof._api import checks
from tfmemprof.runtime import steps


def _end_batch(kind: str) -> None:
    _core.count_batches(kind, 1)
    if steps.waiting:
        steps.end(certainly=True)


def _tape_step(model: Any, batch: Any) -> None:
    inputs, targets = batch[:2] if isinstance(batch, tuple | list) else (batch, batch)
    loss_of = getattr(model, "compiled_loss", None) or getattr(model, "loss", None)
    if not callable(loss_of) or getattr(model, "optimizer", None) is None:
        raise TypeError("profile_training needs a model with `train_step`, or with `optimizer` and a callable `loss`")
    with tf.GradientTape() as tape:
        loss = loss_of(targets, model(inputs, training=True))
    variables = model.trainable_variables
    model.optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))


def train(profiler: Any, model: Any, dataset: Any, epochs: int, steps_per_epoch: int | None) -> None:
    with profiler.profile_context("training"):
        for epoch in range(epochs):
            with profiler.profile_context(f"epoch_{epoch}"):
                for step, batch in enumerate(itertools.islice(dataset, steps_per_epoch or None)):
                    with profiler.profile_context(f"step_{step}"):
                        if hasattr(model, "train_step"):
                            model.train_step(batch)
                        else:
                            _tape_step(model, batch)
                    _end_batch("train")


def _as_arrays(data: Any) -> Any:
    """A list of arrays is for a model with several inputs. Any other list holds the numbers themselves."""
    is_numbers = isinstance(data, list) and not all(hasattr(part, "shape") for part in data)
    return tf.convert_to_tensor(data) if is_numbers else data


def _slices(data: Any, batch_size: int) -> Any:
    """Of an array or a structure of arrays, one batch at a time, so that the whole is never copied."""
    for start in range(0, int(tf.nest.flatten(data)[0].shape[0]), batch_size):
        yield tf.nest.map_structure(lambda part, at=start: part[at : at + batch_size], data)


def _as_tensors(batch: Any) -> Any:
    return tf.nest.map_structure(lambda part: part if tf.is_tensor(part) else tf.convert_to_tensor(part), batch)


def _infer(profiler: Any, model: Any, batches: Any) -> None:
    for number, batch in enumerate(batches):
        with profiler.profile_context(f"inference_batch_{number}"):
            model(_as_tensors(batch), training=False)
        _end_batch("predict")


def infer(profiler: Any, model: Any, data: Any, batch_size: int) -> None:
    batch_size = checks.positive_count("batch_size", batch_size)
    if hasattr(data, "batch"):
        _infer(profiler, model, data.batch(batch_size))
        return
    with profiler.profile_context("inference"):
        _infer(profiler, model, _slices(_as_arrays(data), batch_size))


def train_on_batches(profiler: Any, model: Any, data: Any, epochs: int, batch_size: int, validation: Any) -> None:
    batch_size = checks.positive_count("batch_size", batch_size)
    data = tuple(map(_as_arrays, data))
    with profiler.profile_context("keras_training"):
        for epoch in range(epochs):
            with profiler.profile_context(f"epoch_{epoch}"):
                with profiler.profile_context("training_batches"):
                    for inputs, targets in _slices(data, batch_size):
                        with profiler.profile_context("train_step"):
                            model.train_on_batch(inputs, targets)
                        _end_batch("train")
                if validation is not None:
                    with profiler.profile_context("validation"):
                        model.evaluate(
                            *(validation[:2] if isinstance(validation, tuple | list) else [validation]), verbose=0
                        )
