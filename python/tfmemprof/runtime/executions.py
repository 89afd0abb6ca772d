"""Counts the batches of an execution in Keras 3, whose callbacks do not tell how many of `steps_per_execution` ran."""

import threading
from typing import Any

from tfmemprof import _core
from tfmemprof.runtime.wrapping import before

_next_epoch = threading.local()


def _read_update_count(model: Any) -> int | None:
    """None unless each batch adds exactly 1 to the optimizer's counter, and reading it does not affect the run."""
    train_step_module = getattr(model.train_step, "__module__", None)
    if train_step_module != "keras.src.backend.tensorflow.trainer" or _core.is_simulated():
        return None
    # `iterations` is divided by `gradient_accumulation_steps`.
    counter = getattr(model.optimizer, "_iterations", None)
    return None if counter is None else int(counter.numpy())


class EpochCounter:
    """Create it when the first execution of an epoch begins."""

    def __init__(self, model: Any, is_training: bool) -> None:
        self._batch_total: int | None = _next_epoch.__dict__.pop("batch_total", None)
        # Keras has waited for the result of each execution already, so a read adds no synchronization.
        self._update_count = _read_update_count(model) if is_training and not self._batch_total else None
        self._uncounted_batches = 0

    def count_batches(self, model: Any, first_batch: int) -> int:
        """Returns how many more batches are known to have run, now that an execution has ended."""
        max_count: int = model.steps_per_execution
        if self._batch_total:
            return max(1, min(max_count, self._batch_total - first_batch))
        if (previous := self._update_count) is not None:
            self._update_count = current = _read_update_count(model)
            if current is not None and 1 <= current - previous <= max_count:
                return current - previous
            self._update_count = None
        # This execution ran at least one batch, which proves that the previous one was full.
        if not self._uncounted_batches:
            _core.count_steps(_core.StepKind.PHASE, "execution of unknown size", 1)
        count, self._uncounted_batches = self._uncounted_batches + 1, max_count - 1
        return count


def follow_epoch_iterator(module: Any) -> None:
    def store_batch_total(iterator: Any) -> None:
        # Keras rounds `steps_per_epoch` up to whole executions, unless the data ends first.
        _next_epoch.batch_total = None if iterator.steps_per_epoch else iterator.data_adapter.num_batches

    if hasattr(module.EpochIterator, "__iter__"):
        before(module.EpochIterator, "__iter__", store_batch_total)
