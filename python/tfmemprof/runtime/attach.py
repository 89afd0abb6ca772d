"""Attaches the probe to TensorFlow. Runs no op, starts no context and changes no setting."""

import atexit
import contextlib
import os
import sys
import threading

import tensorflow as tf

from tfmemprof import _core
from tfmemprof.runtime import (
    batches,
    calls,
    datasets,
    eager_context,
    evidence,
    graphs,
    holders,
    host,
    identity,
    keras_versions,
    loops,
    modules,
    nvml,
    sampling,
    sources,
    tapes,
    unknown_values,
    updates,
    wrapping,
    xla,
)

_lock = threading.Lock()
_attached = False


def attach(*, stop_at_exit: bool = True) -> None:
    """Later calls do nothing."""
    global _attached
    with _lock:
        if _attached:
            return
        _attached = True
        if stop_at_exit:
            atexit.register(wrapping.harmless(_core.stop_recording))
            _core.set_property("command", os.path.basename(sys.argv[0]) if sys.argv else "")
            with contextlib.suppress(OSError):
                _core.set_property("directory", os.getcwd())
        _core.set_property("tensorflow_version", tf.__version__)
        sources.describe_code()
        identity.report()
        _core.on_fall_back(wrapping.harmless(sampling.start))
        if host.wants_samples():
            _core.fall_back("TFMEMPROF_SAMPLED is set")
        _core.attach(eager_context.is_started())
        batches.follow()
        updates.follow()
        loops.follow()
        eager_context.report_devices()
        if _core.is_sampled():
            sampling.start()
            return
        sources.follow_autograph()
        graphs.follow_tracing()
        datasets.follow_stages()
        tapes.follow()
        modules.follow()
        evidence.follow()
        calls.follow()
        holders.follow()
        host.follow()
        xla.follow()
        if _core.is_simulated():
            unknown_values.install_hooks()
        keras_versions.follow_keras()


def catch_up() -> None:
    """Gathers what is gathered only now and then, because a result is about to be read."""
    eager_context.report_settings()
    xla.read_modules(is_urgent=True)
    nvml.read_now()
    _core.update_holders()
