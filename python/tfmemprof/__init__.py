"""A memory profiler for TensorFlow. Importing it does not import TensorFlow; using a profiler does.

PYTEST_DONT_REWRITE: `run` imports this before pytest, which would warn that it came too late for its own plugin.
"""

__version__ = "0.2.0"

_EXPORTS = {
    "TFMemoryProfiler": "profiler.TFMemoryProfiler",
    "TensorFlowProfiler": "context_profiler.TensorFlowProfiler",
    "profile_function": "context_profiler.profile_function",
    "profile_context": "context_profiler.profile_context",
    "MemoryTracker": "tracker.MemoryTracker",
    "MemoryAnalyzer": "analyzer.MemoryAnalyzer",
    "MemoryVisualizer": "visualizer.MemoryVisualizer",
    "TensorFlowMemoryTracker": "tracker.MemoryTracker",
    "TensorFlowAnalyzer": "analyzer.MemoryAnalyzer",
    "TensorFlowVisualizer": "visualizer.MemoryVisualizer",
    "TensorFlowGapFinding": "analyzer.GapFinding",
    "get_system_info": "utils.get_system_info",
    "record": "recording.record",
    "MemoryCallback": "integrations.keras_callback.MemoryCallback",
}
_MODULES = ("profiler", "context_profiler", "tracker", "analyzer", "visualizer", "utils", "diagnose", "cli", "tf_env")

# The callback is a Keras class, which `import *` should not need.
__all__ = [
    "MemoryAnalyzer",
    "MemoryTracker",
    "MemoryVisualizer",
    "TFMemoryProfiler",
    "TensorFlowAnalyzer",
    "TensorFlowGapFinding",
    "TensorFlowMemoryTracker",
    "TensorFlowProfiler",
    "TensorFlowVisualizer",
    "get_system_info",
    "profile_context",
    "profile_function",
    "record",
]

# `run` imports this before the script, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tfmemprof.analyzer import GapFinding as TensorFlowGapFinding
    from tfmemprof.analyzer import MemoryAnalyzer
    from tfmemprof.context_profiler import TensorFlowProfiler, profile_context, profile_function
    from tfmemprof.integrations.keras_callback import MemoryCallback as MemoryCallback
    from tfmemprof.profiler import TFMemoryProfiler
    from tfmemprof.recording import record
    from tfmemprof.tracker import MemoryTracker
    from tfmemprof.utils import get_system_info
    from tfmemprof.visualizer import MemoryVisualizer

    TensorFlowAnalyzer, TensorFlowMemoryTracker, TensorFlowVisualizer = MemoryAnalyzer, MemoryTracker, MemoryVisualizer


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name in _MODULES:
        return import_module(f"tfmemprof.{name}")
    if name not in _EXPORTS:
        raise AttributeError(f"module 'tfmemprof' has no attribute {name!r}")
    module, _, attribute = _EXPORTS[name].rpartition(".")
    return getattr(import_module(f"tfmemprof.{module}"), attribute)


def __dir__() -> list[str]:
    return ["__version__", *_EXPORTS, *_MODULES]


def load_ipython_extension(shell: "Any") -> None:
    """`%load_ext tfmemprof` adds the `%%tfmemprof` cell magic."""
    from tfmemprof.integrations import notebook

    notebook.register(shell)
