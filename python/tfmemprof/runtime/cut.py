"""`run --steps`: tells the limit of each step that the program's own loops begin."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.client.session import _FetchHandler
from tensorflow.python.eager.polymorphic_function.concrete_function import ConcreteFunction

from tfmemprof.runtime import callers, cut_keras, loops, updates
from tfmemprof.runtime.cut_limit import Limit, Work
from tfmemprof.runtime.wrapping import after, before


def _follow_loops(limit: Limit) -> None:
    def begin(work: Work, name: str, caller: callers.Caller) -> None:
        limit.begin(work, name, caller)
        limit.count(name, caller)

    def begin_function(function: Any, *_args: Any, **_kwargs: Any) -> None:
        if not tf.executing_eagerly():
            return
        cut_keras.record_function_call(function.graph)
        if loops.is_called_directly(name := loops.name_of(function), caller := callers.find()):
            if optimizers := updates.of_graph(function.graph):
                begin(Work.UPDATE, name, caller)
                limit.begin_update(optimizers)
            elif loops.is_outermost():
                begin(Work.GRADIENT if function.graph in taped else Work.CALL, name, caller)

    def begin_tape(_tape: Any) -> None:
        if loops.is_outermost():
            begin(Work.GRADIENT, "tape", callers.find())
        else:
            taped.update(updates.graphs_being_traced())

    def begin_session_run(_: None, handler: Any, *_args: Any, **_kwargs: Any) -> None:
        optimizers = updates.of_fetches([*handler.targets(), *handler.fetches()])
        begin(Work.UPDATE if optimizers else Work.CALL, "session", callers.find())
        if optimizers:
            limit.begin_update(optimizers)

    def follow_model(has_ended: bool) -> None:
        if has_ended:
            limit.count("model", callers.find())
        else:
            limit.begin(Work.CALL, "model", callers.find())

    taped: weakref.WeakSet[Any] = weakref.WeakSet()
    before(ConcreteFunction, "_call_flat", begin_function)
    before(tf.GradientTape, "__enter__", begin_tape)
    after(_FetchHandler, "__init__", begin_session_run)
    loops.model_listener = follow_model
    updates.listener = limit.begin_update


@functools.cache  # A forked child has it all already.
def start(steps: int, timeout: float | None, end_job: Callable[[], None]) -> None:
    limit = Limit(steps, timeout, end_job)
    _follow_loops(limit)
    cut_keras.follow(limit)
