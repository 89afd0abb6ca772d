"""Runs any kind of callable inside a context manager, and leaves it the kind that it was."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from tfmemprof.runtime import tracing
from tfmemprof.runtime.wrapping import unconverted

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Given the wrapped callable, gives the context for one call and what to call in it.
Prepare = Callable[[Any], tuple[AbstractContextManager[Any], Callable[..., Any]]]


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def _caller(function: Any, prepare: Prepare) -> Callable[..., Any]:
    """A generator or coroutine is inside the context from its first step to its last."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        context, target = prepare(function)
        with context:
            return tracing.as_if_called_directly(target)(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        context, target = prepare(function)
        with context:
            return (yield from target(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        context, target = prepare(function)
        with context:
            return await target(*args, **kwargs)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        context, target = prepare(function)
        with context:
            inner = target(*args, **kwargs)
            step = inner.asend(None)
            while True:
                try:
                    # In a list, so that no name of ours keeps the item alive.
                    items = [await step]
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield items.pop()))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)

    if inspect.isgeneratorfunction(function):
        return generator
    if inspect.iscoroutinefunction(function):
        return coroutine
    return async_generator if inspect.isasyncgenfunction(function) else plain


class _Wrapped:
    """Stands in for a callable object, such as a `tf.function`, with all its attributes."""

    def __init__(self, function: Any, prepare: Prepare) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._prepare = prepare
        self._call = _caller(function, prepare)
        self.autograph_info__ = None

    @unconverted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "_function":  # While it is being copied.
            raise AttributeError(name)
        return getattr(self._function, name)

    def __get__(self, instance: Any, owner: type | None = None) -> "_Wrapped":
        bind = getattr(type(self._function), "__get__", None)
        if instance is None or bind is None or isinstance(self._function, functools.partial):
            return self
        return _Wrapped(bind(self._function, instance, owner), self._prepare)


def around(function: _Function, prepare: Prepare) -> _Function:
    wrapped: Any
    if isinstance(function, staticmethod | classmethod):
        wrapped = type(function)(around(function.__func__, prepare))
    elif not callable(function):
        raise TypeError(f'cannot profile {function!r}, which is not callable; for a name, write name="..."')
    elif inspect.isfunction(function):
        wrapped = unconverted(functools.wraps(function)(_caller(function, prepare)))
    else:
        wrapped = _Wrapped(function, prepare)
    return wrapped  # type: ignore[no-any-return]
