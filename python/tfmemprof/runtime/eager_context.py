"""Reads TensorFlow's eager context without starting it."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

from tensorflow.python.eager import context

from tfmemprof import _core
from tfmemprof.runtime import identity, nvml
from tfmemprof.runtime.wrapping import after, harmless


def is_started() -> bool:
    current = context.context_safe()
    return current is not None and bool(current._initialized)


def _short_names(devices: Iterable[Any]) -> list[str]:
    return [
        "/" + device.name.rpartition("device:")[2] for device in devices if not device.device_type.startswith("XLA")
    ]


def devices() -> list[str]:
    """This process's devices, such as `/CPU:0`. Empty until the context has started."""
    if not is_started():
        return []
    current = context.context_safe()
    server = current._server_def or current._collective_ops_server_def
    ours = f"/job:{server.job_name}/replica:0/task:{server.task_index}/" if server else "/device:"
    return _short_names(device for device in current._logical_devices if device.name.startswith((ours, "/device:")))


def expected_devices() -> list[str]:
    """The same, or else those that the context would have if it started now."""
    if is_started():
        return devices()
    current = context.context()
    counts: dict[str, int] = {"CPU": 0}
    for device in current.get_visible_devices():
        parts = len(current.get_logical_device_configuration(device) or [None])
        counts[device.device_type] = counts.get(device.device_type, 0) + parts
    return [f"/{kind}:{at}" for kind, count in counts.items() if "XLA" not in kind for at in range(max(count, 1))]


@harmless
def report_settings() -> None:
    identity.report()
    if is_started():
        asked = context.context_safe()._inter_op_parallelism_threads or os.environ.get("TF_NUM_INTEROP_THREADS", "")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        _core.set_property("inter_op_threads", str(asked or cores))


def _cards(current: Any) -> dict[str, list[str]]:
    """The devices on each visible card, by the card's number."""
    numbers = itertools.count()
    return {
        card.name.rpartition(":")[2]: [f"/GPU:{next(numbers)}" for _ in current._virtual_device_map.get(card) or [card]]
        for card in current._visible_device_list
        if card.device_type == "GPU"
    }


@harmless
def report_devices() -> None:
    """Tells the probe which accelerators there are, before TensorFlow makes their allocators."""

    def report(_: None, current: Any, *_args: Any, **_kwargs: Any) -> None:
        names = _short_names(current._physical_devices or [])
        others = [name for name in names if not name.startswith(("/CPU", "/GPU"))]
        cards = _cards(current)
        first_devices = {number: devices[0] for number, devices in cards.items()}
        _core.set_accelerators([*itertools.chain(*cards.values()), *others], first_devices)
        nvml.set_cards({int(number): devices for number, devices in cards.items()})
        if others:
            _core.set_property("plugin_device", others[0][1:].partition(":")[0])
        if "/GPU:0" in names:
            nvml.follow()
        identity.report()

    nvml.note_no_gpu()
    for change in ("_initialize_physical_devices", "set_visible_devices", "set_logical_device_configuration"):
        after(context.Context, change, report)
    if context.context_safe() is not None:
        report(None, context.context_safe())


def memory_info(device: str) -> dict[str, int] | None:
    """TensorFlow's own `current` and `peak`, or None where its allocator keeps none."""
    if not is_started():
        return None
    try:
        info: dict[str, int] = context.context_safe().get_memory_info(device.lstrip("/"))
    except ValueError:
        return None
    return info
