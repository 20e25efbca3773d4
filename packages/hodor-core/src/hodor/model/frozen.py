"""The base of the model's values."""

from typing import TypeVar

from msgspec import Struct, structs

T = TypeVar("T", bound="Frozen")


class Frozen(Struct, frozen=True):
    """Used as a named tuple is. Each node makes dozens of these, and they are made several times faster."""

    def _replace(self: T, **changes: object) -> T:
        return structs.replace(self, **changes)
