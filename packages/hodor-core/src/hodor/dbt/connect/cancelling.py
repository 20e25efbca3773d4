"""Ending a statement in the warehouse from another thread, and keeping its session."""

from __future__ import annotations

import contextvars
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hodor.dbt.compat import adapter_of

_REPEAT_SECONDS = 0.2


def cancel(connections: Any, connection: Any) -> None:
    with suppress(Exception):
        handle = connection.handle
        if hasattr(handle, "get_backend_pid"):
            # dbt-postgres would open a second connection, to end the whole session.
            handle.cancel()
        elif (running := newest_cursor(handle)) is not None:
            # dbt-databricks learns of a cursor only once its statement has ended.
            if running.open and running.active_command_id is not None:
                running.cancel()
        elif adapter_of(connections).cancel_logs_profile:
            handle.cursor().interrupt()
        else:
            connections.cancel(connection)


def hang_up(connection: Any) -> None:
    """Unlike closing, this does not wait for the thread that is using the connection."""
    with suppress(Exception), socket.socket(fileno=socket.dup(connection.handle.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)


def newest_cursor(handle: Any) -> Any:
    """That of Databricks' connector. None on other adapters."""
    cursors = getattr(getattr(handle, "_conn", None), "_cursors", None)
    return cursors[-1] if cursors else None


@contextmanager
def time_limit(
    connections: Any, connection: Any, seconds: float, clock: Callable[[], float]
) -> Iterator[None]:
    """Cancel the statement that runs inside after `seconds`, and turn its error into a `TimeoutError`."""
    ended, expired = threading.Event(), threading.Event()
    deadline = clock() + seconds

    def watch() -> None:
        pause = seconds
        # Again and again: a cancel that comes before the statement has begun is lost.
        while not ended.wait(pause):
            if clock() >= deadline:
                expired.set()
                cancel(connections, connection)
            pause = max(deadline - clock(), _REPEAT_SECONDS)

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
