"""Stand-ins for the names of a template's context, which behave the same and tell what is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import yaml

_BY_KEY = ("__getitem__", "__contains__", "get", "pop", "setdefault")
_WHOLE = ("__iter__", "__repr__", "__eq__", "__or__", "keys", "values", "items", "copy")


class SpiedMapping(dict[Any, Any]):
    """`note` is given each key that is read, and None when all are."""

    __slots__ = ("_note",)

    def __init__(self, values: Mapping[Any, Any], note: Callable[[object], None]) -> None:
        super().__init__(values)
        self._note = note

    def __reduce_ex__(self, protocol: Any) -> Any:
        return dict, (self.copy(),)


def _noting(name: str) -> Callable[..., Any]:
    def method(self: SpiedMapping, *args: Any) -> Any:
        self._note(args[0] if name in _BY_KEY and args else None)
        return getattr(dict, name)(self, *args)

    return method


for _name in (*_BY_KEY, *_WHOLE):
    setattr(SpiedMapping, _name, _noting(_name))
yaml.SafeDumper.add_representer(SpiedMapping, yaml.SafeDumper.represent_dict)


class SpiedObject:
    """`note` is given each attribute that is read, and then the arguments with which it is called."""

    def __init__(self, original: Any, note: Callable[[str, list[Any]], None], name: str = "") -> None:
        self._original, self._note, self._name = original, note, name

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._original, name)
        if callable(value):
            return SpiedObject(value, self._note, name)
        self._note(name, [])
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._note(self._name, [*args, *kwargs.values()])
        return self._original(*args, **kwargs)
