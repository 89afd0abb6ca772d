"""Facts about the machine, and small helpers. Imports TensorFlow only when a function needs it."""

import gc
import sys
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from tfmemprof._api import levels, loading, system
from tfmemprof._api.system import BackendInfo
from tfmemprof.analyzer import MemoryAnalyzer
from tfmemprof.formats.text import printable
from tfmemprof.report import result as result_text

__all__ = [
    "BackendInfo",
    "analyze_fragmentation",
    "clear_tensorflow_session",
    "format_memory",
    "generate_summary_report",
    "get_backend_info",
    "get_gpu_info",
    "get_system_info",
    "get_tensorflow_memory_usage",
    "optimize_tensorflow_memory",
    "suggest_optimizations",
    "validate_tensorflow_environment",
]

_OLDEST_EXACT = (2, 15)
_OLDEST_USABLE = (2, 4)


def __getattr__(name: str) -> Any:
    return loading.lazy_attribute(__name__, name)


def _tensorflow() -> Any:
    """Through the module, where a program may have set its own."""
    module = sys.modules[__name__]
    return module.tf if module.TF_AVAILABLE else None


def format_memory(bytes_value: float | None) -> str:
    """Such as `1.50 KB`, in powers of 1024."""
    if bytes_value is None:
        return "N/A"
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if abs(bytes_value) < 1024:
            return f"{bytes_value:.2f} {unit}"
        bytes_value /= 1024
    return f"{bytes_value:.2f} PB"


def get_system_info() -> dict[str, Any]:
    return system.system_info(_tensorflow())


def get_gpu_info() -> dict[str, Any]:
    """`total_memory` is the sum of the devices' peaks in MB, not their capacity."""
    return system.gpu_info(_tensorflow())


def get_backend_info() -> BackendInfo:
    return system.backend_info(_tensorflow())


def get_tensorflow_memory_usage() -> dict[str, float]:
    """Tensor bytes on the first GPU, and the process's RSS."""
    gpu = (get_gpu_info()["devices"] or [{}])[0]
    return {
        "gpu_current_mb": gpu.get("current_memory_mb", 0.0),
        "gpu_peak_mb": gpu.get("peak_memory_mb", 0.0),
        "cpu_mb": levels.current_mb("/CPU:0"),
    }


def analyze_fragmentation(snapshots: Iterable[Any]) -> dict[str, float]:
    analysis = MemoryAnalyzer().analyze_fragmentation(SimpleNamespace(snapshots=snapshots))
    return {"fragmentation_trend" if key == "trend" else key: value for key, value in analysis.items()}


def suggest_optimizations(profile_result: Any) -> list[str]:
    """Each cites this result's own figures, so there may be none."""
    return MemoryAnalyzer()._recommendations(profile_result)[:10]


def generate_summary_report(profile_result: Any) -> str:
    is_profile = hasattr(profile_result, "peak_memory_mb")
    text = (result_text.describe_profile if is_profile else result_text.describe_tracking)(profile_result)
    suggestions = [
        f"  {number}. {printable(line)}" for number, line in enumerate(suggest_optimizations(profile_result), 1)
    ]
    return "\n".join(
        ["TensorFlow Memory Profiling Report", text, *(["Suggestions:"] if suggestions else []), *suggestions]
    )


def _turn_on_memory_growth(tf: Any) -> bool:
    """False without a GPU, or once it is too late."""
    gpus = tf.config.list_physical_devices("GPU")
    try:
        for gpu in gpus:
            tf.config.experimental.set_memory_growth(gpu, True)
    except (RuntimeError, ValueError):
        return False
    return bool(gpus)


def optimize_tensorflow_memory() -> list[str]:
    """Changes the program's settings, and says which. Mixed precision changes its results too."""
    tf = _tensorflow()
    if tf is None:
        return []
    applied = ["Enabled GPU memory growth"] if _turn_on_memory_growth(tf) else []
    tf.keras.mixed_precision.set_global_policy("mixed_float16")
    tf.config.optimizer.set_jit(True)
    return [*applied, "Enabled mixed precision (mixed_float16)", "Enabled XLA compilation"]


def clear_tensorflow_session() -> None:
    if (tf := _tensorflow()) is not None:
        tf.keras.backend.clear_session()
    gc.collect()


def validate_tensorflow_environment() -> dict[str, Any]:
    """Turns on memory growth, if it still can."""
    tf = _tensorflow()
    version = tuple(int(part) for part in tf.__version__.split(".")[:2]) if tf else (0, 0)
    has_gpu = bool(tf and tf.config.list_physical_devices("GPU"))
    has_growth = has_gpu and _turn_on_memory_growth(tf)
    issues = {
        "TensorFlow not installed": tf is None,
        "No GPU devices found": tf is not None and not has_gpu,
        "Memory growth could not be turned on: TensorFlow has set up its GPUs already": has_gpu and not has_growth,
        "tfmemprof is made for TensorFlow 2.15 or later": tf is not None and version < _OLDEST_EXACT,
    }
    return {
        "tensorflow_available": tf is not None,
        "gpu_available": has_gpu,
        "memory_growth_enabled": has_growth,
        "version_compatible": version >= _OLDEST_USABLE,
        "issues": [issue for issue, holds in issues.items() if holds],
    }
