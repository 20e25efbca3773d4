"""dbt's adapter, as the `Warehouse` that plugins see."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from hodor.dbt.cancelling import time_limit

_CONNECTION_NAME = "hodor"
_UNUSABLE = ("closed", "fail")


class AdapterWarehouse:
    def __init__(self, adapter: Any, profile: Mapping[str, Any], timeout_seconds: float) -> None:
        self._adapter = adapter
        self._quote_character: str = adapter.quote("")[:1] or '"'
        self._opened: list[Any] = []
        self.adapter_type: str = adapter.type()
        self.profile = profile
        self.timeout_seconds = timeout_seconds

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._query(sql, None)

    def query_within(self, sql: str, seconds: float) -> list[tuple[Any, ...]]:
        return self._query(sql, seconds)

    def _query(self, sql: str, seconds: float | None) -> list[tuple[Any, ...]]:
        connections = self._adapter.connections
        connection = connections.get_if_exists()
        if (
            connection is not None
            and connection.state == "open"
            and not getattr(connection.handle, "open", True)
        ):
            # On --fail-fast or Ctrl+C, dbt-databricks cancels every connection, with records still to come.
            connections.close(connection)
        # dbt keeps connections by thread id, so a new thread can find the closed one of a thread that ended.
        if connection is None or connection.name == _CONNECTION_NAME or connection.state in _UNUSABLE:
            connection = connections.set_connection_name(_CONNECTION_NAME)
            if not any(connection is known for known in self._opened):
                self._opened.append(connection)
        try:
            if connection.state != "open" and getattr(connection.credentials, "role", None):
                # dbt-postgres leaves `set role` uncommitted as it connects, so a rollback would undo it.
                getattr(connection.handle, "commit", lambda: None)()
            with nullcontext() if seconds is None else time_limit(connections, connection, seconds):
                # Through the class: the guard on the manager itself is for dbt's statements.
                _, cursor = type(connections).add_query(
                    connections, sql, auto_begin=False, abridge_sql_log=True
                )
                rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else []
            # psycopg2 begins a transaction by itself, which would keep its locks against dbt's builds.
            if not connection.transaction_open and hasattr(connection.handle, "commit"):
                connection.handle.commit()
        except Exception:
            self._recover(connection)
            raise
        return rows

    def quote(self, *parts: str) -> str:
        mark = self._quote_character
        return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)

    def giving_way(self) -> AbstractContextManager[None]:
        """Lasts for the whole of a dbt task."""
        return nullcontext()

    def release(self) -> None:
        """Close the calling thread's connection, if `query` opened it."""
        connections = self._adapter.connections
        connection = connections.get_if_exists()
        if connection is not None and connection.name == _CONNECTION_NAME:
            with suppress(Exception):
                connections.release()
            connections.clear_thread_connection()

    def interrupt(self) -> None:
        """Cancel what is still running on hodor's own connections."""
        for connection in self._opened:
            if connection.name == _CONNECTION_NAME and connection.state == "open":
                with suppress(Exception):
                    self._adapter.connections.cancel(connection)

    def _recover(self, connection: Any) -> None:
        if connection.state != "open" or connection.transaction_open:
            return
        with suppress(Exception):
            connection.handle.rollback()
        if getattr(connection.handle, "closed", False):
            # The server went away. Forgetting the connection makes the next query open a new one.
            with suppress(Exception):
                self._adapter.connections.close(connection)
