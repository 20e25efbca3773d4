"""Ending a statement in the warehouse from another thread, and keeping its session."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_REPEAT_SECONDS = 0.2


def cancel(connections: Any, connection: Any) -> None:
    with suppress(Exception):
        handle = connection.handle
        if hasattr(handle, "get_backend_pid"):
            # dbt-postgres would open a second connection, to end the whole session.
            handle.cancel()
        elif hasattr(getattr(handle, "_conn", None), "_cursors"):
            # dbt-databricks learns of a cursor only once its statement has ended.
            running = handle._conn._cursors[-1]
            if running.open and running.active_command_id is not None:
                running.cancel()
        else:
            connections.cancel(connection)


@contextmanager
def time_limit(connections: Any, connection: Any, seconds: float) -> Iterator[None]:
    """Cancel the statement that runs inside after `seconds`, and turn its error into a `TimeoutError`."""
    ended, expired = threading.Event(), threading.Event()

    def watch() -> None:
        pause = seconds
        # Again and again: a cancel that comes before the statement has begun is lost.
        while not ended.wait(pause):
            expired.set()
            cancel(connections, connection)
            pause = _REPEAT_SECONDS

    _ = connection.handle  # This connects, before the clock starts.
    watcher = threading.Thread(target=contextvars.copy_context().run, args=[watch], daemon=True)
    watcher.start()
    try:
        yield
    except Exception as error:
        if expired.is_set():
            raise TimeoutError(f"no answer within {seconds:.3g} s") from error
        raise
    finally:
        ended.set()
        # A cancel on its way must not hit the next statement.
        watcher.join()
