"""Sizes and users' text as they are shown in a terminal."""

import sys
from collections.abc import Iterable

from tfmemprof import _core

MIB = 2**20

size = _core.format_size


def printable(text: str) -> str:
    """Spells out control characters, so that a name cannot move the cursor or start a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def size_of_mb(megabytes: float) -> str:
    return size(megabytes * MIB)


def signed_size(count: int) -> str:
    return ("+" if count > 0 else "") + size(count)


def cut(source: str | None, longest: int = 70) -> str:
    return source[: longest - 3] + "..." if source and len(source) > longest else source or ""


def end_of(path: str, longest: int) -> str:
    """Of a place or a layer, whose end says the most."""
    return path if len(path) <= longest else "..." + path[3 - longest :]


def tensor(row: _core.TensorEntry) -> str:
    """Such as `float32 [32, 10]`."""
    return " ".join(str(part) for part in (row.dtype, row.shape) if part is not None)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"tfmemprof: warning: {printable(_core.redact_text(warning))}", file=sys.stderr)
