"""A speed patch, and the check that dbt's internals are the ones it was written for."""

from __future__ import annotations

import inspect
import linecache
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from hashlib import sha256
from pkgutil import resolve_name
from typing import NamedTuple


class Patch(NamedTuple):
    name: str
    apply: Callable[[], AbstractContextManager[object]]
    expects: Mapping[str, str]
    """For each function that it replaces or leans on, as `module:name`, the fingerprints that it knows."""

    def unexpected(self) -> list[str]:
        return [name for name, known in self.expects.items() if fingerprint(name) not in known.split()]


def fingerprint(name: str) -> str:
    """A hash of a function's source. A wrapper that someone else put around it has another."""
    try:
        code = resolve_name(name).__code__
    except (ImportError, AttributeError):
        return "missing"
    # inspect.getsource would first look through every loaded module.
    source = "".join(inspect.getblock(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]))
    return sha256(source.encode()).hexdigest()[:8]
