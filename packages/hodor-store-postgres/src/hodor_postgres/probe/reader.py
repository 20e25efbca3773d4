"""Statements that run beside dbt's builds without getting in their way."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, TypeVar

from hodor import Warehouse

T = TypeVar("T")

_LOCK_NOT_AVAILABLE = "55P03"
_QUERY_CANCELED = "57014"

# Read committed: the snapshot is then taken once the locks are held. An older one would show a table
# as empty after a TRUNCATE or a rewrite.
# The lock timeout: a statement that gives up at once cannot be part of a deadlock, of which dbt might
# be the victim.
# The rest make values and names print in one way, and in full.
_SETTINGS = "set transaction isolation level read committed; " + "".join(
    f"set local {name} = '{value}'; "
    for name, value in {
        "lock_timeout": "1ms",
        "jit": "off",
        "synchronize_seqscans": "off",
        "row_security": "off",
        "search_path": "pg_catalog",
        "quote_all_identifiers": "off",
        "standard_conforming_strings": "on",
        "extra_float_digits": "3",
        "datestyle": "ISO, MDY",
        "intervalstyle": "postgres",
        "timezone": "UTC",
        "bytea_output": "hex",
        "lc_monetary": "C",
    }.items()
)


class Reader:
    """The statements of one call of the probe, which share its time limit."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self.quote = warehouse.quote
        # A little under hodor's own limit, so that nothing is still running when hodor gives up.
        self._seconds = warehouse.timeout_seconds * 0.9
        self._deadline = time.monotonic() + self._seconds

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        limit = max(1, int((self._deadline - time.monotonic()) * 1000))
        return self._warehouse.query(f"{_SETTINGS}set local statement_timeout = {limit};\n{sql}")

    def persist(self, work: Callable[[], T], attempts: int = 3) -> T:
        """Repeat `work` while a lock is in its way, and after other faults up to `attempts` in all.

        Those come when what it has looked up is dropped before it reads it.
        """
        failures, pause = 0, 0.01
        while True:
            try:
                return work()
            except Exception as error:
                code = _sqlstate(error)
                failures += code != _LOCK_NOT_AVAILABLE
                late = time.monotonic() + pause + 0.1 > self._deadline
                if late or code == _QUERY_CANCELED or failures == attempts:
                    raise
            time.sleep(pause)
            pause = min(pause * 2, 0.5)

    def explain(self, error: Exception) -> str:
        """Completes "has no version: ..."."""
        code = _sqlstate(error)
        if code == _LOCK_NOT_AVAILABLE:
            return f"another session kept it locked for {self._seconds:g} s"
        if code == _QUERY_CANCELED:
            return f"it could not be read within {self._seconds:g} s"
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        return f"reading it failed ({cause})"


def literal(text: str) -> str:
    """An escape string, which means the same under any `standard_conforming_strings`."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _sqlstate(error: BaseException | None) -> str | None:
    """dbt wraps the driver's error, and the server's message may be in any language."""
    while error is not None:
        if code := getattr(error, "pgcode", None) or getattr(error, "sqlstate", None):
            return str(code)
        error = error.__cause__
    return None
