"""Checks of numbers that users pass."""

import math
from typing import Any


def positive(name: str, value: Any) -> float:
    if not (math.isfinite(value) and value > 0):
        raise ValueError(f"{name} must be > 0, not {value!r}")
    return float(value)


def positive_count(name: str, value: Any) -> int:
    if positive(name, value) != int(value):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(value)
