"""One statement for many things, without letting a bad one spoil the others."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from hodor import BusyError, Relation, Unknown
from hodor_delta.sql import reason

T = TypeVar("T")

# When everything fails, the warehouse is at fault, and splitting on would cost two statements a table.
_MOST_FAILURES = 24


def read_isolating(
    relations: Sequence[Relation], read: Callable[[Sequence[Relation]], Mapping[Relation, T]], what: str
) -> dict[Relation, T | Unknown]:
    """Call `read` on all. When it raises, leave out the one that the error names, or else halve.

    hodor asks again after a timeout, about each relation alone, and after a `BusyError`. Both are passed on.
    """
    found: dict[Relation, T | Unknown] = {}
    waiting = deque([relations] if relations else [])
    failures = 0
    while waiting:
        batch = waiting.popleft()
        try:
            found.update(read(batch))
        except (TimeoutError, BusyError):
            raise
        except Exception as error:
            failures += 1
            unknown = Unknown(f"{what} cannot be read: {reason(error)}")
            named = batch if len(batch) == 1 else _named_in(reason(error), batch)
            if len(named) == 1:
                found[named[0]] = unknown
                parts = [[relation for relation in batch if relation != named[0]]]
            else:
                parts = [list(batch[: len(batch) // 2]), list(batch[len(batch) // 2 :])]
            waiting.extendleft(filter(None, parts))
            if failures == _MOST_FAILURES:
                return found | {relation: unknown for left in waiting for relation in left}
    return found


def _named_in(message: str, relations: Sequence[Relation]) -> Sequence[Relation]:
    message = message.replace("`", "")

    def is_named(relation: Relation) -> bool:
        name = ".".join(relation) if relation.database else relation.name
        return re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-])", message) is not None

    return list(filter(is_named, relations))
