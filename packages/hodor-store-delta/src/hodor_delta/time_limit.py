"""One call's share of time, spread over its statements."""

from __future__ import annotations

import time
from typing import Any

from hodor import SupportsTimeLimit, Warehouse

# The rest is for the cancel, so that the call ends before hodor gives up on it and on its session.
_SHARE = 0.9


class TimeLimited:
    """A warehouse that raises `TimeoutError` once the time for one call of the probe is used up."""

    def __init__(self, warehouse: Warehouse, limited: SupportsTimeLimit) -> None:
        self._limited = limited
        self._seconds = warehouse.timeout_seconds * _SHARE
        self._deadline: float | None = None
        self.adapter_type, self.profile = warehouse.adapter_type, warehouse.profile
        self.timeout_seconds = warehouse.timeout_seconds
        self._warehouse = warehouse

    def quote(self, *parts: str) -> str:
        return self._warehouse.quote(*parts)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        left = self._seconds if self._deadline is None else self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(f"no answer within {self._seconds:.3g} s")
        try:
            return self._limited.query_within(sql, left)
        finally:
            # From the end of the first statement, which may have had to wait for the warehouse to start.
            self._deadline = self._deadline or time.monotonic() + self._seconds


def time_limited(warehouse: Warehouse) -> Warehouse:
    return TimeLimited(warehouse, warehouse) if isinstance(warehouse, SupportsTimeLimit) else warehouse
