"""Checks, on the program's live objects, the preconditions of remedies that its source cannot show.

Each is an allow-list, stored as the property `precondition.NAME`. A precondition that was never checked counts as
unmet, so a missing hook or an old capture costs a patch and never gives a wrong one.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from tfmemprof import _core
from tfmemprof.runtime import layers
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import after, optional

_KERAS_PACKAGES = ("keras.", "tf_keras.")
_MAX_PIPELINE_DEPTH = 100
_MAP_DATASETS = {"MapDataset", "ParallelMapDataset"}
# With pure functions, their elements do not depend on how far a consumer reads ahead.
_REPEATABLE_DATASETS = _MAP_DATASETS | {
    *("RangeDataset", "TensorDataset", "TensorSliceDataset", "TFRecordDatasetV2", "TextLineDatasetV2"),
    *("BatchDataset", "ParallelBatchDataset", "PaddedBatchDataset", "ZipDataset", "FilterDataset", "CacheDataset"),
    *("RepeatDataset", "TakeDataset", "SkipDataset", "PrefetchDataset"),
}
# They draw no random numbers, update no state and create no mask.
_STATELESS_LAYERS = {
    *("Dense", "EinsumDense", "MultiHeadAttention", "LayerNormalization", "GroupNormalization", "RMSNormalization"),
    *("Activation", "ReLU", "LeakyReLU", "PReLU", "ELU", "Softmax", "Add", "Multiply", "Concatenate", "Identity"),
    *("Reshape", "Flatten", "Permute", "Sequential", "InputLayer"),
    *(
        f"{name}{rank}D"
        for name in ("Conv", "DepthwiseConv", "SeparableConv", "MaxPooling", "AveragePooling", "GlobalAveragePooling")
        for rank in (1, 2, 3)
    ),
    *("Conv1DTranspose", "Conv2DTranspose", "Conv3DTranspose", "UpSampling2D", "ZeroPadding2D"),
}

_unmet_names: set[str] = set()
_met_names: set[str] = set()


def _record_precondition(name: str, is_met: Callable[[], object]) -> None:
    """One failure is final. A check that raises has failed."""
    if name in _unmet_names:
        return
    try:
        holds = bool(is_met())
    except Exception:
        holds = False
    if not holds or name not in _met_names:
        (_met_names if holds else _unmet_names).add(name)
        _core.set_property(f"precondition.{name}", "met" if holds else "unmet")


def _is_from_keras(class_or_function: Any) -> bool:
    return (getattr(class_or_function, "__module__", None) or "").startswith(_KERAS_PACKAGES)


def _get_dataset_type(dataset: Any) -> str:
    return type(dataset).__name__.lstrip("_") if type(dataset).__module__.startswith("tensorflow.") else ""


def _walk_upstream(dataset: Any, depth: int = 0) -> Iterator[Any]:
    if depth > _MAX_PIPELINE_DEPTH:
        raise RecursionError
    yield dataset
    for source in dataset._inputs():
        yield from _walk_upstream(source, depth + 1)


def _has_pure_functions(dataset: Any) -> bool:
    """By TensorFlow's op registry, in which a call or a loop is stateful if its body is."""
    return getattr(dataset, "_deterministic", None) != "false" and all(
        op.type in ("ReadFile", "Assert") or not (op._is_stateful or op.type == "PyFuncStateless")
        for wrapper in dataset._functions()
        for op in wrapper.function.graph.get_operations()
    )


def _check_shuffle(_: Any, dataset: Any, *_args: Any, **_kwargs: Any) -> None:
    while _get_dataset_type(dataset) in _MAP_DATASETS:
        # In a graph, a shuffle's default seed depends on the number of ops before it.
        _record_precondition(
            "pure_maps_before_shuffle",
            lambda stage=dataset: tf.executing_eagerly() and _has_pure_functions(stage),  # type: ignore[misc]
        )
        dataset = dataset._input_dataset


def _check_repeat(_: Any, dataset: Any, *_args: Any, **_kwargs: Any) -> None:
    """A map after a repeated shuffle reads ahead into the next epoch, and so consumes the seeds of later ones."""

    def has_no_movable_shuffle() -> bool:
        return not any(
            _get_dataset_type(stage) == "ShuffleDataset"
            and stage._reshuffle_each_iteration is not False
            and _get_dataset_type(stage._input_dataset) in _MAP_DATASETS
            for stage in _walk_upstream(dataset)
        )

    _record_precondition("pure_maps_before_shuffle", has_no_movable_shuffle)


def _check_nested_datasets(result: Any, *_args: Any, **_kwargs: Any) -> None:
    """A function that captures a dataset repeats it."""
    _record_precondition(
        "pure_maps_before_shuffle",
        lambda: all(
            tensor.dtype != tf.variant for wrapper in result._functions() for tensor in wrapper.function.captured_inputs
        ),
    )


def _check_prefetch(_: Any, dataset: Any, *_args: Any, **_kwargs: Any) -> None:
    _record_precondition(
        "pure_prefetch_input",
        lambda: all(
            _get_dataset_type(stage) in _REPEATABLE_DATASETS and _has_pure_functions(stage)
            for stage in _walk_upstream(dataset)
        ),
    )


@optional
def _install_dataset_hooks() -> None:
    from tensorflow.python.data.ops.ignore_errors_op import _IgnoreErrorsDataset

    # An element whose map fails takes a slot in the shuffle's buffer only if the shuffle comes first.
    after(
        _IgnoreErrorsDataset,
        "__init__",
        lambda *_args, **_kwargs: _record_precondition("pure_maps_before_shuffle", lambda: False),
    )
    after(tf.data.Dataset, "repeat", _check_repeat)
    after(tf.data.Dataset, "flat_map", _check_nested_datasets)
    after(tf.data.Dataset, "interleave", _check_nested_datasets)
    after(tf.data.Dataset, "shuffle", _check_shuffle)
    after(tf.data.Dataset, "prefetch", _check_prefetch)


def _is_stateless_value(value: Any) -> bool:
    """For an attribute that a block's `call` reads."""
    if value is None or type(value) in (bool, int, float, str):
        return True
    if isinstance(value, list | tuple):
        return all(map(_is_stateless_value, value))
    if isinstance(value, tf.Variable) or (_is_from_keras(type(value)) and type(value).__name__ == "Variable"):
        return bool(value.trainable)
    if not _is_from_keras(type(value)):
        return _is_from_keras(value) and ".activations" in value.__module__
    name = type(value).__name__
    return (
        name in _STATELESS_LAYERS
        and value.dtype_policy.name == "float32"
        and value.activity_regularizer is None
        and _is_stateless_value(getattr(value, "activation", None))
        and (name != "MultiHeadAttention" or value._dropout == 0)
        and (name != "Sequential" or _is_stateless_value(value.layers))
    )


def _check_block_call(layer: Any, inputs: Any) -> None:
    """patches/recompute.py checks the code of `call`; this checks the values that the code is given."""

    def is_stateless() -> bool:
        attributes = vars(layer)
        return (
            isinstance(inputs, tf.Tensor)
            and inputs.dtype == tf.float32
            and getattr(inputs, "_keras_mask", None) is None
            and layer.dtype_policy.name == "float32"
            and all(_is_stateless_value(attributes.get(name)) for name in vars(block_class)["call"].__code__.co_names)
        )

    if type(inputs).__name__ == "KerasTensor":
        return
    # A subclass runs its base's `call` too.
    for block_class in type(layer).__mro__:
        if "call" in vars(block_class) and not _is_from_keras(block_class):
            name = f"stateless_block.{block_class.__name__}"
            # The attributes of an unbuilt layer are incomplete, so it can only fail the check.
            if layer.built or name in _met_names:
                _record_precondition(name, is_stateless)
            elif getattr(inputs, "_keras_mask", None) is not None:
                _record_precondition(name, lambda: False)


def _can_accumulate(callback_list: Any) -> bool:
    from keras import Variable

    model, optimizer = callback_list.model, callback_list.model.optimizer
    batch_hooks = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end")
    return (
        all(_is_from_keras(getattr(model, name)) for name in ("train_step", "compute_loss"))
        and type(model.distribute_strategy).__name__ == "_DefaultDistributionStrategy"
        and _is_from_keras(type(optimizer))
        and not hasattr(optimizer, "inner_optimizer")
        and isinstance(optimizer._learning_rate, Variable)
        and not (optimizer.use_ema or optimizer.gradient_accumulation_steps)
        and all(
            isinstance(loss, str)
            or (_is_from_keras(loss) and getattr(loss, "reduction", "mean") in ("mean", "sum_over_batch_size"))
            for loss in tf.nest.flatten(model.loss)
        )
        and all(
            getattr(callback, hook).__module__.startswith(("keras.", "tfmemprof."))
            for callback in callback_list.callbacks
            for hook in batch_hooks
        )
    )


@optional
def _install_keras_3_hooks(_model_module: Any) -> None:
    from keras.src.callbacks import CallbackList
    from keras.src.trainers.epoch_iterator import EpochIterator

    def check_steps(_: None, iterator: Any, *_args: Any, **_kwargs: Any) -> None:
        if iterator.steps_per_epoch is not None:
            _record_precondition("accumulating_fit", lambda: False)

    def check_fit(_: None, callback_list: Any, *_args: Any, **_kwargs: Any) -> None:
        _record_precondition("accumulating_fit", lambda: _can_accumulate(callback_list))
        if (optimizer := getattr(callback_list.model, "optimizer", None)) is not None:
            _record_precondition(f"fit_optimizer.{layers.number_of(optimizer)}", lambda: True)

    after(EpochIterator, "__init__", check_steps)
    after(CallbackList, "on_train_begin", check_fit)


@optional
def _install_keras_3_layer_hook(_model_module: Any) -> None:
    from keras.src.layers.layer import Layer

    def check_call(_: Any, layer: Any) -> None:
        if not _is_from_keras(type(layer)):
            caller = sys._getframe(3)
            if caller.f_code.co_name == "__call__" and (call_spec := caller.f_locals.get("call_spec")) is not None:
                _check_block_call(layer, call_spec.first_arg)

    # `__call__` calls it, and it cannot raise, so no traceback gains a frame.
    after(Layer, "_get_call_context", optional(check_call))


@optional
def _install_keras_2_layer_hook(training: Any) -> None:
    def check_call(_: Any, layer: Any, inputs: Any, *_args: Any, **_kwargs: Any) -> None:
        if not _is_from_keras(type(layer)):
            _check_block_call(layer, inputs)

    base_layer = importlib.import_module(training.__name__.removesuffix("training") + "base_layer")
    after(base_layer.Layer, "_get_input_masks", optional(check_call))


def install_hooks() -> None:
    _install_dataset_hooks()
    when_imported("keras.src.models.model", _install_keras_3_hooks)
    when_imported("keras.src.models.model", _install_keras_3_layer_hook)
    for package in ("keras", "tf_keras"):
        when_imported(f"{package}.src.engine.training", _install_keras_2_layer_hook)
