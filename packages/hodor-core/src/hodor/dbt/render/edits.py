"""One change to a list or a mapping, which can be undone although others have changed it since."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable
from itertools import chain, takewhile
from operator import is_
from types import BuiltinMethodType
from typing import Any, NamedTuple

Container = list[Any] | dict[Any, Any]
_ABSENT = object()
_EDITING = {"append", "extend", "insert", "remove", "reverse", "sort"}
_EDITING |= {"clear", "pop", "popitem", "setdefault", "update"}


class _ListEdit(NamedTuple):
    start: int
    old: list[Any]
    new: list[Any]
    keys: Collection[object] = ()
    changed_keys: Collection[object] = ()

    def apply(self, target: Any) -> None:
        target[self.start : self.start + len(self.old)] = self.new

    def is_repeated_by(self, other: Edit) -> bool:
        return (self.old, self.new) == (other.old, other.new)

    def undo(self, target: Any, but: Collection[object]) -> None:
        size = len(self.new)
        for at in chain([self.start], range(len(target) - size, -1, -1)):
            if _common_length(target[at : at + size], self.new) == size:
                target[at : at + size] = self.old
                return

    def added(self) -> list[object]:
        known = set(map(id, self.old))
        return [item for item in self.new if id(item) not in known]


class _MappingEdit(NamedTuple):
    old: dict[Any, Any]
    new: dict[Any, Any]
    keys: Collection[object]
    """Those written, even with the value that they had."""

    @property
    def changed_keys(self) -> Collection[object]:
        return self.new.keys()

    def apply(self, target: Any) -> None:
        for key, value in self.new.items():
            _put(target, key, value)

    def is_repeated_by(self, other: Edit) -> bool:
        """Writing an entry twice does no harm."""
        return False

    def undo(self, target: Any, but: Collection[object]) -> None:
        for key, value in self.new.items():
            if target.get(key, _ABSENT) is value and key not in but:
                _put(target, key, self.old[key])

    def added(self) -> list[object]:
        return [part for pair in self.new.items() if pair[1] is not _ABSENT for part in pair]


Edit = _ListEdit | _MappingEdit


def is_an_edit(method: Any) -> bool:
    return (
        type(method) is BuiltinMethodType
        and isinstance(method.__self__, list | dict)
        and method.__name__ in _EDITING
    )


def tried(method: Any, args: tuple[Any, ...], call: Callable[..., Any]) -> tuple[Edit, Any]:
    """What `call(method, *args)` would change and return. Filling a large cache copies none of it."""
    container, name = method.__self__, method.__name__

    def after_it(trial: Any) -> tuple[Any, Any]:
        return trial, call(getattr(trial, name), *args)

    def part(keys: Iterable[object]) -> dict[Any, Any]:
        return {key: container[key] for key in keys if key in container}

    if name in ("append", "extend"):
        tail, result = after_it([])
        return _ListEdit(len(container), [], tail), result
    if name in ("update", "setdefault"):
        entries, result = after_it(part(args[:1]) if name == "setdefault" else {})
        return edit_between(part(entries), entries)._replace(keys=list(entries)), result
    whole, result = after_it(copy.copy(container))
    return edit_between(container, whole), result


def edit_between(before: Any, after: Any) -> Edit:
    if isinstance(before, list):
        start = _common_length(before, after)
        end = _common_length(before[start:][::-1], after[start:][::-1])
        return _ListEdit(start, before[start : len(before) - end], after[start : len(after) - end])
    new = {key: value for key, value in after.items() if before.get(key, _ABSENT) is not value}
    new |= {key: _ABSENT for key in before if key not in after}
    return _MappingEdit({key: before.get(key, _ABSENT) for key in new}, new, list(new))


def containers_in(values: Iterable[object], but: Collection[int] = ()) -> dict[int, Container]:
    """The lists and mappings among them, at any depth, by id. Those in `but` are not entered."""
    found: dict[int, Container] = {}
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | dict) and id(value) not in found and id(value) not in but:
            found[id(value)] = value
            waiting.extend(value if isinstance(value, list) else value.values())
    return found


def _common_length(ours: list[Any], theirs: list[Any]) -> int:
    return sum(takewhile(bool, map(is_, ours, theirs)))


def _put(mapping: dict[Any, Any], key: object, value: object) -> None:
    if value is _ABSENT:
        mapping.pop(key, None)
    else:
        mapping[key] = value
