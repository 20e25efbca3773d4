"""Filling the protobuf message of a log event. dbt does it twice an event, through a general JSON parser."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from dbt_common.events import base_types

from hodor.dbt.patching import patched

_Parse = Callable[[Any, Any], Any]
_TIMESTAMP = re.compile(r"[2-9]\d{3}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d\.\d{6}Z", re.ASCII)
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_LARGEST_FLOAT = 1e38
# By protobuf's field type. Bytes, enums and the rarer integers are left to the parser.
_SCALARS = {1: "float", 2: "float", 3: "int", 5: "int", 8: "bool", 9: "str"}


def quicker(parse_dict: _Parse) -> _Parse:
    """`ParseDict` for a new message: plain values are set directly, and the rest is left to it."""

    def fill(values: dict[str, Any], message: Any) -> None:
        kinds = _kinds(message.DESCRIPTOR)
        for name, value in values.items():
            kind, given = kinds.get(name), type(value)
            if kind == "str" and isinstance(value, str):
                setattr(message, name, value)
            elif kind and value is None:
                continue
            elif kind == "message" and given is dict:
                part = getattr(message, name)
                part.SetInParent()
                fill(value, part)
            elif (kind, given) in (("int", int), ("bool", bool)) or (
                kind == "float" and given is float and abs(value) < _LARGEST_FLOAT
            ):
                setattr(message, name, value)
            elif kind == "map" and given is dict and not value:
                continue
            elif kind == "google.protobuf.Struct" and given is dict:
                part = getattr(message, name)
                part.SetInParent()
                if value:
                    parse_dict(value, part)
            elif kind == "google.protobuf.Timestamp" and given is str and _TIMESTAMP.fullmatch(value):
                moment, part = datetime.fromisoformat(value[:-1]), getattr(message, name)
                part.seconds, part.nanos = (moment - _EPOCH) // _SECOND, moment.microsecond * 1000
            elif kind == "messages" and given is list and all(type(item) is dict for item in value):
                for item in value:
                    fill(item, getattr(message, name).add())
            elif name in kinds:
                parse_dict({name: value}, message)
            else:
                raise LookupError(name)

    def parse(values: Any, message: Any) -> Any:
        try:
            fill(values, message)
        except Exception:
            # From the start, so that an error has the parser's own words.
            message.Clear()
            parse_dict(values, message)
        return message

    return parse


@cache
def _kinds(descriptor: Any) -> dict[str, str | None]:
    if any(len(choice.fields) > 1 for choice in descriptor.oneofs):
        return {}
    return {field.name: _kind(field) for field in descriptor.fields}


def _kind(field: Any) -> str | None:
    inner = field.message_type
    if inner is None:
        return None if field.is_repeated else _SCALARS.get(field.type)
    if inner.GetOptions().map_entry:
        return "map"
    if not inner.full_name.startswith("google.protobuf."):
        return "messages" if field.is_repeated else "message"
    return inner.full_name if inner.name in ("Struct", "Timestamp") and not field.is_repeated else None


PATCHES = {"event messages": lambda: patched(base_types, "ParseDict", quicker)}
