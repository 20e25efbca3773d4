"""The lists and mappings that templates share, as they were before a render could change them."""

from __future__ import annotations

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

_Container = list[Any] | dict[Any, Any]
_ABSENT = object()


class Originals:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, _Container]] = {}

    def note(self, value: object, depth: int = 20) -> None:
        if depth and isinstance(value, list | dict) and id(value) not in self._seen:
            before = list(value) if isinstance(value, list) else dict(value)
            self._seen[id(value)] = (value, before)
            for item in before if isinstance(before, list) else before.values():
                self.note(item, depth - 1)

    def of(self, value: _Container) -> _Container:
        return self._seen[id(value)][1] if id(value) in self._seen else value

    def added(self) -> Iterator[object]:
        """What has been put into them since."""
        for value, before in self._seen.values():
            if isinstance(before, list):
                known = set(map(id, before))
                yield from (item for item in list(value) if id(item) not in known)
            else:
                yield from (
                    pair for pair in list(value.items()) if before.get(pair[0], _ABSENT) is not pair[1]
                )

    def restore(self) -> None:
        for value, before in self._seen.values():
            if isinstance(before, list):
                value[:] = before
            else:
                # Never empty meanwhile: other threads may be reading it.
                for key in value.keys() - before.keys():
                    value.pop(key, None)
                value.update(before)


originals: ContextVar[Originals | None] = ContextVar("hodor_originals", default=None)
"""Those of the real render in progress, if it may have to be undone."""
