"""Which columns of its inputs a query passes on, and which it computes on."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct


class Flow(NamedTuple):
    """What a query does with some columns of one of its reads. Names are in lower case."""

    computed_on: bool
    """Their values can affect anything but the `outputs`, high-water marks and null checks aside."""
    outputs: frozenset[str]
    """The output columns that they fill, at most cast."""
    as_date: bool
    """One of those is cast to a date on the way."""
    marks: frozenset[int]
    """The reads against whose maximum they are compared, as in `c > (select max(c) from that)`."""


class Lineage(Struct, frozen=True, omit_defaults=True):
    """Worked out without the inputs' schemas, so it errs towards "computed on"."""

    def follow(self, read: int, columns: Collection[str]) -> Flow:
        raise NotImplementedError

    def mentions(self, column: str) -> bool:
        """Whether the query names such a column anywhere, so that a new one could change its meaning."""
        raise NotImplementedError
