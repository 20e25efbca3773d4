"""Replacing a part of dbt, or a value of hodor's, for the length of a block."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def patched(owner: Any, name: str, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Set `owner.name` to `wrap(original)`, and put back exactly what was there."""
    inherited = name not in vars(owner)
    own = vars(owner).get(name)
    setattr(owner, name, wrap(getattr(owner, name)))
    try:
        yield
    finally:
        delattr(owner, name) if inherited else setattr(owner, name, own)


def intercepted(owner: Any, name: str, handler: Callable[..., Any]) -> AbstractContextManager[None]:
    """Calls of `owner.name` go to `handler`, with the original before their arguments."""
    return patched(owner, name, lambda original: lambda *args, **kwargs: handler(original, *args, **kwargs))


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
