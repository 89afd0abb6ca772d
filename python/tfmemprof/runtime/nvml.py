"""What the NVIDIA driver has given this process: the figure that nvidia-smi shows. Needs `nvidia-ml-py`."""

import contextlib
import ctypes
import functools
import importlib.util
import os
from typing import Any

from tfmemprof import _core
from tfmemprof.runtime.hidden_thread import HiddenThread
from tfmemprof.runtime.wrapping import optional

_INTERVAL_SECONDS = 1.0
_NOT_LISTED = "the driver has not listed this process, as in a container that hides its id"
_NOT_IDENTIFIED = "CUDA gave no PCI address, so the driver's GPUs could not be matched to TensorFlow's"

_devices_by_ordinal: dict[int, list[str]] = {}  # TensorFlow's devices on each GPU, by its CUDA ordinal.
_pci_addresses: dict[int, bytes] = {}  # By CUDA ordinal.
_open: list[tuple[Any, int]] = []  # pynvml and its number of cards, once it works.


def _note_off(reason: str) -> None:
    _core.note_capability_off(_core.Capability.NVML, reason)


def _find_pci_address(ordinal: int) -> bytes | None:
    """Asks the CUDA driver only if TensorFlow has loaded it. This creates no context."""
    device, address = ctypes.c_int(), ctypes.create_string_buffer(32)
    try:
        cuda = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        failed = cuda.cuDeviceGet(ctypes.byref(device), ordinal) or cuda.cuDeviceGetPCIBusId(address, 32, device)
    except (OSError, AttributeError):
        return None
    return None if failed else address.value


def _find_pci_addresses(ordinals: list[int]) -> list[bytes] | None:
    for ordinal in ordinals:
        if ordinal not in _pci_addresses and (address := _find_pci_address(ordinal)):
            _pci_addresses[ordinal] = address
    return [_pci_addresses[ordinal] for ordinal in ordinals] if _pci_addresses.keys() >= set(ordinals) else None


def _read(pynvml: Any, gpu_count: int) -> dict[str, tuple[int, int, Any]]:
    """For each device: this process's bytes on its GPU, the pools' bytes, and the GPU's NVML handle."""
    gpus = _devices_by_ordinal
    devices = list(gpus.values())
    pools = _core.card_pools(devices)
    # NVML numbers all GPUs in an order of its own, which ignores CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER.
    addresses = _find_pci_addresses(list(gpus))
    readings: list[tuple[int, Any]] = []
    failure = _NOT_LISTED
    for index in range(gpu_count if addresses is None else len(addresses)):
        try:
            if addresses is None:
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
            else:
                handle = pynvml.nvmlDeviceGetHandleByPciBusId(addresses[index])
            users = pynvml.nvmlDeviceGetComputeRunningProcesses(handle)
            readings.append((sum(user.usedGpuMemory or 0 for user in users if user.pid == os.getpid()), handle))
        except pynvml.NVMLError as error:  # One GPU may refuse, as under MIG.
            failure = f"the driver gave an error for card {index} ({error})"
            readings.append((0, None))
    if not any(used for used, _ in readings):
        _note_off(failure)
        return {}
    if addresses is None:
        readings = [reading for reading in readings if reading[0]]
        # Without addresses, there is a result only if every assignment gives the same one.
        if len(readings) != len(devices) or len({used for used, _ in readings}) > 1:
            _note_off(_NOT_IDENTIFIED)
            return {}
    _core.note_capability_on(_core.Capability.NVML)
    if not _core.record_gpu_readings(devices, pools, [used for used, _ in readings]):
        return {}
    rows = zip(devices, pools, readings, strict=True)
    return {name: (used, pool, handle) for names, pool, (used, handle) in rows for name in names if used}


def _poll() -> bool:
    try:
        if not _open:
            import pynvml

            pynvml.nvmlInit()
            _open.append((pynvml, pynvml.nvmlDeviceGetCount()))
        _read(*_open[0])
    except Exception as error:
        _note_off(f"the driver could not be asked ({error})")
        return False
    return True


@optional
def read_now() -> None:
    """A pool may have grown within the last second."""
    for pynvml, cards in _open:
        _read(pynvml, cards)


def read_card(device: str) -> tuple[int, int, int] | None:
    """Our bytes of that device's card, those of the pools on it, and its size."""
    for pynvml, cards in _open:
        with contextlib.suppress(pynvml.NVMLError, KeyError):
            used, pool, handle = _read(pynvml, cards)[device]
            return used, pool, pynvml.nvmlDeviceGetMemoryInfo(handle).total
    return None


def set_cards(devices_by_ordinal: dict[int, list[str]]) -> None:
    global _devices_by_ordinal
    _devices_by_ordinal = devices_by_ordinal


def note_no_gpu() -> None:
    """Holds until `follow` is called."""
    _note_off("no GPU is in use")


@functools.cache
def follow() -> None:
    if importlib.util.find_spec("pynvml") is None:
        _note_off("nvidia-ml-py is not installed")
        return
    _note_off(_NOT_LISTED)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_open.clear)
    HiddenThread(_poll, _INTERVAL_SECONDS)
