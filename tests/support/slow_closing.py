"""Imported into a dbt process, this makes dbt's cancel meet a connection of hodor's while it is closed."""

import threading
import time

from dbt.adapters.duckdb.connections import DuckDBConnectionManager as Connections

_close_handle, _cancel_open = Connections._close_handle, Connections.cancel_open


def close_slowly(connection):
    _close_handle(connection)
    time.sleep(0.5 * threading.current_thread().name.startswith("hodor-"))


def cancel_late(connections):
    time.sleep(0.2)
    return _cancel_open(connections)


Connections._close_handle, Connections.cancel_open = staticmethod(close_slowly), cancel_late
