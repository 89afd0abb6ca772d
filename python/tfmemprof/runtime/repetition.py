"""Whether the remaining steps of a Keras loop would repeat the allocations of those that have run."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from tfmemprof import _core
from tfmemprof.runtime import callers

_SHAPE_OPS = frozenset(("Shape", "ShapeN", "Size", "Rank"))
_BATCHING_STAGES = frozenset(("Batch", "ParallelBatch", "PaddedBatch", "MapAndBatch"))
# These give batches of the sizes that they are given.
_PRESERVING_STAGES = frozenset(
    (
        *("Map", "ParallelMap", "Prefetch", "Cache", "Take", "Skip", "Repeat", "Shuffle", "Shard", "Filter", "Zip"),
        *("Options", "AssertCardinality", "IgnoreErrors", "CopyToDevice"),
    )
)
_results: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()


class _ValueDependenceError(Exception):
    """A size or a branch depends on the data, on a variable or on a random number."""


def _get_function_graph(op: Any, attribute: str) -> Any:
    return op.graph._get_function(op.get_attr(attribute).name).graph


def _is_trivial(graph: Any) -> bool:
    """As the branches of a learning rate schedule are."""
    return all(output.shape.rank == 0 for op in graph.get_operations() for output in op.outputs)


def _trace_loop(op: Any, fixed: list[bool]) -> list[bool]:
    while (after := list(map(min, fixed, _trace(_get_function_graph(op, "body"), fixed)))) != fixed:
        fixed = after
    if not _trace(_get_function_graph(op, "cond"), fixed)[0]:
        raise _ValueDependenceError
    return fixed


def _trace_branch(op: Any, fixed: list[bool]) -> list[bool]:
    branches = [_get_function_graph(op, name) for name in ("then_branch", "else_branch")]
    if not fixed[0] and "AssertGuard" not in op.name and not all(map(_is_trivial, branches)):
        raise _ValueDependenceError
    return [fixed[0] and all(outputs) for outputs in zip(*(_trace(each, fixed[1:]) for each in branches), strict=False)]


def _trace_op(op: Any, fixed: list[bool]) -> list[bool]:
    if op.type.endswith("PartitionedCall"):
        # XLA plans one block for every path through the function.
        is_compiled = "_XlaMustCompile" in op.node_def.attr and op.get_attr("_XlaMustCompile")
        return [] if is_compiled else _trace(_get_function_graph(op, "f"), fixed)
    if op.type in ("While", "StatelessWhile"):
        return _trace_loop(op, fixed)
    if op.type in ("If", "StatelessIf"):
        return _trace_branch(op, fixed)
    may_resize_variable = op.type == "AssignVariableOp" and not op.get_attr("validate_shape") and _is_resizable(op)
    if "PyFunc" in op.type or may_resize_variable:
        raise _ValueDependenceError
    if any(not is_fixed and _core.decides_memory(op.type, index) for index, is_fixed in enumerate(fixed)):
        raise _ValueDependenceError
    is_fixed = op.type == "Const" or op.type in _SHAPE_OPS or (bool(fixed) and all(fixed) and not op._is_stateful)
    return [is_fixed] * len(op.outputs)


def _is_resizable(assignment: Any) -> bool:
    handle_data = getattr(assignment.inputs[0], "_handle_data", None)
    shapes = [tf.TensorShape(entry.shape) for entry in getattr(handle_data, "shape_and_type", ())]
    return not all(shape.is_fully_defined() for shape in shapes)


def _trace(graph: Any, fixed_inputs: Sequence[bool]) -> list[bool]:
    """Tells for each output whether it is fixed, that is, a function of constants and shapes alone."""
    fixed = {tensor.name for tensor, is_fixed in zip(graph.inputs, fixed_inputs, strict=False) if is_fixed}
    for op in graph.get_operations():
        outputs = _trace_op(op, [tensor.name in fixed for tensor in op.inputs])
        fixed.update(tensor.name for tensor, is_fixed in zip(op.outputs, outputs, strict=False) if is_fixed)
    return [tensor.name in fixed for tensor in graph.outputs]


def depends_only_on_shapes(graph: Any) -> bool:
    """Whether the shapes of a function's inputs decide all its allocations."""
    if graph not in _results:
        try:
            _trace(graph, [])
            _results[graph] = True
        except (_ValueDependenceError, AttributeError, ValueError):  # The last two: a subgraph is not at hand.
            _results[graph] = False
    return _results[graph]


def _flatten_specs(structure: Any) -> list[Any]:
    """Under a strategy, a spec holds one for each replica."""
    return [inner for spec in tf.nest.flatten(structure) for inner in getattr(spec, "_value_specs", [spec])]


def _has_constant_batch_size(dataset: Any) -> bool:
    stage = type(dataset).__name__.lstrip("_").removesuffix("Dataset")
    if stage in _BATCHING_STAGES or all(
        spec.shape[:1].is_fully_defined() for spec in _flatten_specs(dataset.element_spec)
    ):
        return True
    if stage.endswith("Map") and not depends_only_on_shapes(dataset._map_func.function.graph):
        return False
    return stage in _PRESERVING_STAGES and all(map(_has_constant_batch_size, dataset._inputs()))


def has_static_shapes(adapter: Any, element_spec: Any) -> bool:
    """Whether no batch of this data adapter, of Keras 3 or 2, is larger than the first."""
    for spec in _flatten_specs(element_spec):
        if type(spec) is not tf.TensorSpec or spec.dtype == tf.string or not spec.shape[1:].is_fully_defined():
            return False
    if type(adapter).__name__.startswith(("Array", "TensorLike", "GenericArrayLike")):
        return True
    # A generator's shapes are inferred from its first batches, and promise nothing.
    if type(adapter).__name__ not in ("TFDatasetAdapter", "DatasetAdapter"):
        return False
    dataset = getattr(adapter._dataset, "_original_dataset", adapter._dataset)
    return isinstance(dataset, tf.data.Dataset) and _has_constant_batch_size(dataset)


def list_custom_hooks(callbacks: Iterable[Any]) -> list[str]:
    """The names of the methods, as "on_epoch_end", that Keras did not define."""
    hooks = ((name, getattr(callback, name)) for callback in callbacks for name in dir(callback) if name[:3] == "on_")
    return [
        name
        for name, hook in hooks
        if str(getattr(hook, "__module__", "")).partition(".")[0] not in (*callers.FRAMEWORK_PACKAGES, "tfmemprof")
    ]
