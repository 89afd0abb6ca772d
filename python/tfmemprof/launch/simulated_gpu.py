"""The environment in which TensorFlow finds the stand-in driver, and no real card."""

import importlib.util
import os
import runpy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfmemprof import _core
from tfmemprof.launch.environment import CARDS, put_first

_LIBRARY = os.path.join(os.path.dirname(_core.__file__), "libtfmemprof_gpu.so")
_NAMES = (
    *("libcuda.so.1", "libcudart.so.12", "libnvidia-ml.so.1", "libnccl.so.2", "libcudnn.so.8", "libcudnn.so.9"),
    *("libcublas.so.12", "libcublasLt.so.12", "libcufft.so.11", "libcusolver.so.11", "libcusparse.so.12"),
)


class Card(NamedTuple):
    model: str
    memory_bytes: int


class CannotSimulate(Exception):
    """Its message names the fix."""


def _package_folder(name: str) -> str | None:
    """Without importing it."""
    top, _, inner = name.partition(".")
    spec = importlib.util.find_spec(top)
    folders = (os.path.join(folder, inner) for folder in (spec and spec.submodule_search_locations) or ())
    return next(filter(os.path.isdir, folders), None)


def settings(cards: Sequence[Card], environment: Mapping[str, str]) -> dict[str, str]:
    """All but where the driver is."""
    if not os.path.exists(_LIBRARY):
        raise CannotSimulate("a GPU is simulated only on Linux on x86-64; use a container or a CI runner of that kind")
    if not (tensorflow := _package_folder("tensorflow")):
        raise CannotSimulate("TensorFlow is not installed beside tfmemprof; run `pip install 'tfmemprof[gpu]'`")
    facts = os.path.join(tensorflow, "python", "platform", "build_info.py")
    build = runpy.run_path(facts)["build_info"] if os.path.exists(facts) else {}
    if not build.get("is_cuda_build"):
        raise CannotSimulate(
            "this TensorFlow is built without CUDA, as tensorflow-cpu is, and so has no GPU code to simulate; "
            "run `pip uninstall tensorflow-cpu`, then `pip install --force-reinstall tensorflow`, which needs no card"
        )
    compiler = _package_folder("nvidia.cuda_nvcc")
    if compiler is None or not os.path.exists(os.path.join(compiler, "bin", "ptxas")):
        raise CannotSimulate(
            "TensorFlow needs NVIDIA's compiler even for a simulated card; "
            "run `pip install nvidia-cuda-nvcc-cu12`, or `pip install 'tfmemprof[gpu]'`"
        )
    # No code that ptxas makes is ever run. The user's own flags come later, and win.
    flags = f'--xla_gpu_cuda_data_dir="{compiler}" --xla_gpu_disable_gpuasm_optimizations=true'
    if any((_core.compute_capability(card.model) or 0) >= 8 for card in cards):
        # There XLA would compile dozens of Triton kernels for each product, to choose by times that mean nothing.
        flags += " --xla_gpu_autotune_level=0"
    return {
        # TensorFlow 2.15 takes the first ptxas on the path, and that of CUDA 13 knows no V100.
        **put_first("PATH", os.path.join(compiler, "bin"), {"PATH": os.defpath, **environment}),
        CARDS: ",".join(f"{card.model}:{card.memory_bytes}" for card in cards),
        "TFMEMPROF_SIMULATED_CUDNN": str(build.get("cudnn_version", "")),
        "XLA_FLAGS": f"{flags} {environment.get('XLA_FLAGS', '')}".strip(),
    }


def install_driver(environment: Mapping[str, str], scratch_directory: str) -> dict[str, str]:
    """Returns `environment` with the stub driver first on the library path."""
    os.mkdir(directory := os.path.join(scratch_directory, "driver"))
    # Links, which a wheel cannot hold, make one library with one state answer to every name.
    for name in _NAMES:
        os.symlink(_LIBRARY, os.path.join(directory, name))
    # That variable is about the machine's real GPUs. The program may still set it.
    kept = {name: value for name, value in environment.items() if name != "CUDA_VISIBLE_DEVICES"}
    return kept | put_first("LD_LIBRARY_PATH", directory, environment)
