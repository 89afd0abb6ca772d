"""Calls a function as soon as a module has been imported, without importing it.

wrapt does that too, but it imports some 170 modules, which would shadow a script's own `random.py` or `token.py`.
"""

from __future__ import annotations

import sys

from tfmemprof import _core

# `run` loads this before the script. The fewer modules it imports, the fewer of the script's it can shadow.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}


class _Loader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            # As `wrapping.hide_frame`, whose imports could shadow the program's modules.
            error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            raise
        for callback in _waiting.pop(name, []):
            try:
                callback(sys.modules.get(name, module))
            except Exception as error:  # It would fail the program's import.
                _core.warn(f"{name} cannot be followed ({error!a}); the program goes on")


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if hasattr(spec.loader, "exec_module"):
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
            return spec
        return None


_finder = _Finder()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    """Calls `callback(module)` now if the module is loaded, or else right after its import."""
    if name in sys.modules:
        callback(sys.modules[name])
        return
    _waiting.setdefault(name, []).append(callback)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
