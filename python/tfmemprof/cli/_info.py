"""`tfmemprof info`."""

import argparse
from typing import Any

from tfmemprof import __version__
from tfmemprof.cli._exit import ExitCode
from tfmemprof.formats.text import printable, size_of_mb

_RIVALS = {
    "stormlog": "has a `tfmemprof` command and a `stormlog` package of its own",
    "gpu-memory-profiler": "has a `tfmemprof` package of its own",
}


def register(commands: Any) -> None:
    commands.add_parser("info", help="show the machine, TensorFlow and its devices").set_defaults(handler=cmd_info)


def cmd_info(args: argparse.Namespace) -> int:
    from tfmemprof import _core, utils
    from tfmemprof._api.system import installed_version

    system = utils.get_system_info()
    gpu, backend = system["gpu"], system["backend"]
    has_tensorflow = system["tensorflow_version"] != "Not installed"
    facts = {
        "tfmemprof Version": __version__,
        "Platform": system["platform"],
        "Python Version": system["python_version"],
        "TensorFlow Version": system["tensorflow_version"],
        "Recording": ("sampled" if _core.is_sampled() else "exact") if has_tensorflow else "needs TensorFlow",
        "CPU Count": system["cpu_count"],
        "Total System Memory": f"{system['total_memory_gb']:.2f} GiB",
        "Available Memory": f"{system['available_memory_gb']:.2f} GiB",
        "GPU Hardware Detected": "Yes" if backend["hardware_gpu_detected"] else "No",
        "GPU Available to TensorFlow Runtime": "Yes" if gpu["available"] else "No",
        **{
            f"GPU {one['id']}": f"{one['name']}, {size_of_mb(one['current_memory_mb'])} in use"
            for one in gpu["devices"]
        },
        "Hardware GPU Detected": backend["hardware_gpu_detected"],
        "Runtime Backend": backend["runtime_backend"],
        "Runtime GPU Count": backend["runtime_gpu_count"],
        "Apple Silicon": backend["is_apple_silicon"],
        "tensorflow-metal Installed": backend["tensorflow_metal_installed"],
        "CUDA Build": backend["is_cuda_build"],
        "ROCm Build": backend["is_rocm_build"],
        "TensorRT Build": backend["is_tensorrt_build"],
        "CUDA Version": system["tf_cuda_version"],
        "cuDNN Version": system["tf_cudnn_version"],
    }
    for label, value in facts.items():
        print(printable(f"{label}: {value}"))
    for name, clash in _RIVALS.items():
        if version := installed_version(name):
            print(f"Conflict: {name} {version} is installed and {clash}. Uninstall it, then reinstall tfmemprof.")
    return ExitCode.DONE
