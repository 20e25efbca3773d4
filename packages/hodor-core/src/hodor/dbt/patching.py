"""Replacing a part of dbt for the length of one run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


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
