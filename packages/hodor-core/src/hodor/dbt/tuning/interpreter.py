"""Python's own settings."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """The manifest lives as long as the command, and the collector would walk it again and again."""
    youngest, *older = gc.get_threshold()
    # 0 means that the host program has turned collection off.
    gc.set_threshold(youngest and max(youngest, _OBJECTS_BETWEEN_COLLECTIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)


PATCHES = {"garbage collection": _fewer_collections}
