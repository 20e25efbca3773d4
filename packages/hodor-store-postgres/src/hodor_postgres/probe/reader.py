"""Statements that run beside dbt's builds, and anyone else's, without getting in their way."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from hodor import BusyError, Warehouse
from hodor_postgres.probe import courtesy

T = TypeVar("T")

_LOCK_NOT_AVAILABLE = "55P03"
_QUERY_CANCELED = "57014"
_LOCK_SECONDS = 1
_IMPATIENT_SECONDS = 30
_CLIENT_CHECK = {"client_connection_check_interval": "500"}

# Read committed: the snapshot is then taken once the locks are held. An older one would show a table
# as empty after a TRUNCATE or a rewrite.
_ISOLATION = "set transaction isolation level read committed; "
# Most of these make values and names print in one way, and in full.
_SETTINGS = courtesy.SETTINGS | {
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
}


class Reader:
    """One for all of a probe's threads, so that their waits for locks do not add up."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self.quote = warehouse.quote
        # A little under hodor's own limit, so that nothing is still running when hodor gives up.
        self._seconds = warehouse.timeout_seconds * 0.9
        self._client_check: Mapping[str, str] | None = None
        self._waited_in_vain = float("-inf")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._warehouse.query(f"{_ISOLATION}{_set(_SETTINGS)}{self._limits()}\n{sql}")

    def query_as_written(self, sql: str) -> list[tuple[Any, ...]]:
        """With the session's own settings, but our limits."""
        limits, began = self._limits(), time.monotonic()
        try:
            with courtesy.watched(self._warehouse) as comment:
                return self._warehouse.query(f"{comment} {limits}\n{sql}")
        except Exception as error:
            if _sqlstate(error) != _QUERY_CANCELED:
                raise
            if time.monotonic() - began < self._seconds:
                raise BusyError("hodor let go of it for a session that was waiting") from error
            raise TimeoutError(f"no answer within {self._seconds:g} s") from error

    def persist(self, work: Callable[[], T], attempts: int = 3) -> T:
        """Repeat `work` for a moment while a lock is in its way, and then raise `BusyError`.

        After other faults, make up to `attempts` in all. Those come when what it has looked up is dropped
        before it reads it.
        """
        failures, pause, waiting_since = 0, 0.01, None
        # Another try must still fit into hodor's own limit.
        last_try = time.monotonic() + self._seconds / 3
        while True:
            began = time.monotonic()
            try:
                return work()
            except (BusyError, TimeoutError):
                raise
            except Exception as error:
                code = _sqlstate(error)
                message = str(error.__cause__ or error).partition("\n")[0]
                if code and courtesy.GAVE_WAY in message:
                    # dbt locks a table for a moment to drop another that has a foreign key to it.
                    if courtesy.TO_DBT not in message or time.monotonic() > last_try:
                        raise BusyError("hodor let go of it for a session that was waiting") from error
                elif code == _LOCK_NOT_AVAILABLE:
                    waiting_since = waiting_since or began
                    if not self._may_wait(waiting_since):
                        raise BusyError("another transaction has it locked") from error
                else:
                    failures += 1
                    if code == _QUERY_CANCELED or failures == attempts:
                        raise
            time.sleep(pause)
            pause = min(pause * 2, 0.1)

    def explain(self, error: Exception) -> str:
        """Completes "has no version: ..."."""
        if _sqlstate(error) == _QUERY_CANCELED:
            return f"it could not be read within {self._seconds:g} s"
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        return f"it could not be read ({cause})"

    def _may_wait(self, since: float) -> bool:
        """After one wait in vain there is none for a while: where one table is locked, many may be."""
        now = time.monotonic()
        if now - self._waited_in_vain < _IMPATIENT_SECONDS:
            return False
        if now - since < min(_LOCK_SECONDS, self._seconds / 2):
            return True
        self._waited_in_vain = now
        return False

    def _limits(self) -> str:
        if self._client_check is None:
            try:
                self._warehouse.query(_set(_CLIENT_CHECK))
                self._client_check = _CLIENT_CHECK
            except Exception as error:
                # Unknown before Postgres 14, and refused on some platforms.
                if _sqlstate(error) not in ("42704", "22023", "42501", "55P02", "0A000"):
                    raise
                self._client_check = {}
        # A statement that gives up at once cannot be part of a deadlock, of which dbt might be the victim.
        limits = {"lock_timeout": "1ms", "statement_timeout": str(max(1, int(self._seconds * 1000)))}
        return _set({**limits, **self._client_check})


def literal(text: str) -> str:
    """An escape string, which means the same under any `standard_conforming_strings`."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _set(settings: Mapping[str, str]) -> str:
    return "".join(f"set local {name} = '{value}'; " for name, value in settings.items())


def _sqlstate(error: BaseException | None) -> str | None:
    """dbt wraps the driver's error, and the server's message may be in any language."""
    while error is not None:
        if code := getattr(error, "pgcode", None) or getattr(error, "sqlstate", None):
            return str(code)
        error = error.__cause__
    return None
