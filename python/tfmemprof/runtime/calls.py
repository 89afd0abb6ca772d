"""Counts the calls that tell a program's cycle or make a library keep memory, and notes where Keras callbacks are made.

Each is seen through a small function that it calls, so that no frame of ours lies around the user's work.
"""

import importlib
import sys
import weakref
from typing import Any

import tensorflow as tf

from tfmemprof import _core
from tfmemprof._core import ObservationKind
from tfmemprof.runtime import preconditions
from tfmemprof.runtime.imports import when_imported
from tfmemprof.runtime.wrapping import after, optional

_MOST_FETCHES = 100_000


def _count_after(owner: Any, name: str, subject: str) -> None:
    after(owner, name, lambda *_args, **_kwargs: _core.count(ObservationKind.CALL, subject, ""))


def _count_callers(owner: Any, name: str, *callers: str) -> None:
    def note(*_args: Any, **_kwargs: Any) -> None:
        if (caller := sys._getframe(2).f_code.co_name) in callers:
            _core.count(ObservationKind.CALL, caller, "")

    after(owner, name, note)


def _follow_callbacks(callback: type, history: type, callback_list: type) -> None:
    after(callback, "__init__", lambda _, made: _core.count(ObservationKind.CALLBACK, type(made).__name__, ""))
    _count_after(history, "on_epoch_end", "epoch")
    _count_callers(callback_list, "__init__", "fit", "evaluate", "predict")


def _note_batch_size(_: None, adapter: Any, *_args: Any, **_kwargs: Any) -> None:
    _core.count(ObservationKind.BATCH_SIZE, str(adapter._batch_size), "")


@optional
def _follow_keras_3(_model_module: Any) -> None:
    from keras.src.callbacks import Callback, CallbackList, History
    from keras.src.trainers.compile_utils import CompileLoss
    from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

    _follow_callbacks(Callback, History, CallbackList)
    _count_after(CompileLoss, "__init__", "compile")
    after(ArrayDataAdapter, "__init__", optional(_note_batch_size))


@optional
def _follow_keras_2(training: Any) -> None:
    callbacks = importlib.import_module(training.__name__.removesuffix("engine.training") + "callbacks")
    _follow_callbacks(callbacks.Callback, callbacks.History, callbacks.CallbackList)
    _count_after(training.compile_utils.LossesContainer, "__init__", "compile")
    after(training.data_adapter.TensorLikeDataAdapter, "__init__", optional(_note_batch_size))


@optional
def _follow_tensorflow() -> None:
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.eager.context import Context
    from tensorflow.python.saved_model import loader_impl

    _count_callers(Context, "clear_kernel_cache", "clear_session")
    _count_after(BaseSession, "__init__", "session")
    _count_after(BaseSession, "close", "close_session")
    _count_after(loader_impl, "parse_saved_model_with_debug_info", "load")


@optional
def _follow_fetches() -> None:
    from tensorflow.python.client.session import _FetchHandler

    seen: set[int] = set()

    def note(_: None, handler: Any, *_args: Any, **_kwargs: Any) -> None:
        fetches = hash(frozenset(map(id, (*handler.fetches(), *handler.targets()))))
        if fetches not in seen and len(seen) < _MOST_FETCHES:
            seen.add(fetches)
            _core.count(ObservationKind.CALL, "new_fetches", "")

    after(_FetchHandler, "__init__", optional(note))


@optional
def _follow_queues() -> None:
    _count_after(tf.queue.QueueBase, "_check_enqueue_dtypes", "enqueue")


@optional
def _follow_profiler() -> None:
    from tensorflow.python.profiler.internal._pywrap_profiler import ProfilerSession

    def note_start(_: None, session: Any, *_args: Any, **_kwargs: Any) -> None:
        _core.count(ObservationKind.CALL, "start_profiler", "")
        # To stop is to drop it.
        weakref.finalize(session, _core.count, ObservationKind.CALL, "stop_profiler", "").atexit = False

    after(ProfilerSession, "start", note_start)


@optional
def _follow_figures(backends: Any) -> None:
    _count_after(backends.FigureManagerBase, "__init__", "figure")
    _count_after(backends.FigureManagerBase, "destroy", "close_figure")


def follow() -> None:
    _follow_tensorflow()
    _follow_fetches()
    _follow_queues()
    _follow_profiler()
    preconditions.install_hooks()
    when_imported("matplotlib.backend_bases", _follow_figures)
    when_imported("keras.src.models.model", _follow_keras_3)
    for package in ("keras", "tf_keras"):
        when_imported(f"{package}.src.engine.training", _follow_keras_2)
