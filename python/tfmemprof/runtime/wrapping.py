"""Adds our notes to a function of TensorFlow or Keras, without letting a fault of ours reach the program.

The wrappers are plain functions: those of wrapt add several times as much to each call.
"""

import contextlib
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

from tfmemprof import _core

_Function = TypeVar("_Function", bound=Callable[..., Any])
_warned = False


def warn_once(error: Exception) -> None:
    global _warned
    if not _warned:
        _warned = True
        _core.warn(f"some lines or layers may be missing from the results ({error!a}); the totals are still exact")


def harmless(function: _Function) -> _Function:
    """Turns an exception into one warning. For our own code only."""

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            warn_once(error)
            return None

    return guarded  # type: ignore[return-value]


def optional(function: _Function) -> _Function:
    """For evidence that rests on private names: where one is missing, nothing happens."""

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(AttributeError, ImportError):
            return function(*args, **kwargs)
        return None

    return guarded  # type: ignore[return-value]


def unconverted(function: _Function) -> _Function:
    """Keeps AutoGraph from rewriting a function of ours."""
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function


def hide_frame(error: BaseException) -> None:
    """Call in a wrapper's `except` clause, before a bare `raise`. From Python 3.11 on, the traceback omits it."""
    if error.__traceback__ is not None:
        BaseException.with_traceback(error, error.__traceback__.tb_next)


def _find_by_pickled_name(function: Any) -> Any:
    found: Any = sys.modules.get(getattr(function, "__module__", None) or "")
    for name in getattr(function, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found


def _replace_aliases(original: Any, wrapper: Any) -> None:
    """A module that has imported `original` could no longer pickle it, as its name now leads to `wrapper`."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), types.ModuleType):
            namespace = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module.
            if id(original) in map(id, namespace.values()):
                namespace.update({name: wrapper for name, value in list(namespace.items()) if value is original})


def replace(owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
    """Replaces a function with `make(original)`, which takes over its name and signature, and can be pickled."""
    original = getattr(owner, name)
    if isinstance(original, types.BuiltinFunctionType) and isinstance(original.__self__, types.ModuleType):
        _core.redirect_builtin(original, unconverted(make(_core.copy_builtin(original))))
        return
    # The search for aliases takes 30 ms, so it is skipped for a function that only its own module refers to.
    without_aliases = _replace_aliases
    may_have_aliases = sys.getrefcount(original) > sys.getrefcount(without_aliases)
    wrapper: Any = unconverted(functools.wraps(original)(make(original)))
    is_static = name == "__new__" or isinstance(inspect.getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)
    if may_have_aliases and isinstance(owner, types.ModuleType) and _find_by_pickled_name(original) is wrapper:
        _replace_aliases(original, wrapper)
    # Pickle stores a function by name, and the name of an inherited or imported one leads to the original.
    if _find_by_pickled_name(wrapper) is not wrapper:
        if isinstance(owner, type):
            wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__qualname__}.{name}"
        elif isinstance(owner, types.ModuleType):
            wrapper.__module__, wrapper.__qualname__ = owner.__name__, name


def after(owner: Any, name: str, note: Callable[..., None]) -> None:
    """Calls `note(result, *args, **kwargs)` after each call that returns."""

    def make(original: Any) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            try:
                result = original(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise
            try:
                note(result, *args, **kwargs)
            except Exception as error:
                warn_once(error)
            return result

        return wrapper

    replace(owner, name, make)


def before(owner: Any, name: str, note: Callable[..., None]) -> None:
    """Calls `note(*args, **kwargs)` before each call."""
    note = harmless(note)

    def make(original: Any) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            note(*args, **kwargs)
            try:
                return original(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise

        return wrapper

    replace(owner, name, make)
