"""A column's type, from the form in which DuckDB serializes it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from hodor_duckdb.sql import literals, quote

_NOT_DETAILS = {"type", "child_type", "child_types"}


class ColumnType(NamedTuple):
    id: str
    details: Mapping[str, Any]
    members: tuple[tuple[str, ColumnType], ...]
    """The fields of a struct or union, or the nameless element of a list, array or map."""

    @classmethod
    def parse(cls, serialized: Mapping[str, Any]) -> ColumnType:
        info = serialized.get("type_info") or {}
        members = [(m.get("first", ""), cls.parse(m["second"])) for m in info.get("child_types", ())]
        if "child_type" in info:
            members = [("", cls.parse(info["child_type"]))]
        if serialized["id"] == "UNION":
            del members[0]  # The hidden tag.
        details = {key: value for key, value in info.items() if key not in _NOT_DETAILS}
        return cls(serialized["id"], details, tuple(members))

    def __str__(self) -> str:
        """Unlike DuckDB's own name for the type, this shows collations, also nested ones."""
        details = dict(self.details)
        if self.id in ("LIST", "ARRAY"):
            text = f"{self.members[0][1]}[{details.pop('size', '')}]"
        elif self.id == "MAP":
            text = f"MAP({', '.join(str(part) for _, part in self.members[0][1].members)})"
        elif self.members and self.id != "VARIANT":
            text = f"{self.id}({', '.join(f'{quote(name)} {member}' for name, member in self.members)})"
        elif self.id == "DECIMAL":
            text = f"DECIMAL({details.pop('width')},{details.pop('scale', 0)})"
        elif self.id == "ENUM":
            details.pop("values_count", None)
            text = f"ENUM({literals(details.pop('values', ()))})"
        elif details.get("alias") == "JSON":
            text = details.pop("alias")
        else:
            text = self.id
        if collation := details.pop("collation", ""):
            text += f" COLLATE {collation.lower()}"
        return f"{text} {json.dumps(details, sort_keys=True)}" if details else text
