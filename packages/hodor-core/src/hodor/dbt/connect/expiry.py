"""Telling that the server has ended a session, and whether a statement may still have run in it."""

from __future__ import annotations

import re
import selectors
from typing import Any

from hodor.dbt.connect.cancelling import newest_cursor

_EXPIRED = re.compile(r"Invalid SessionHandle|Session \S+ (is closed|(has )?expired)", re.IGNORECASE)
_READ = re.compile(r"\s*(select|show|describe)\b", re.IGNORECASE)


def has_ended(connection: Any) -> bool:
    """What can be known of an open, idle connection without sending anything."""
    handle = connection.handle
    if not hasattr(handle, "get_backend_pid"):
        # On --fail-fast or Ctrl+C, dbt-databricks cancels every connection, with records still to come.
        return not getattr(handle, "open", True)
    if handle.closed:
        return True
    # Postgres speaks unasked only to say goodbye.
    with selectors.DefaultSelector() as selector:
        selector.register(handle.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


def is_expiry(error: Exception) -> bool:
    return _EXPIRED.search(str(error)) is not None


def may_have_written(connection: Any, sql: str, error: Exception) -> bool:
    """The server took the statement, and the session went before it said how that ended."""
    cursor = newest_cursor(connection.handle)
    accepted = cursor is not None and cursor.active_command_id is not None
    reported_failed = type(error.__cause__).__name__ == "ServerOperationError"
    return accepted and not reported_failed and not _READ.match(sql)
