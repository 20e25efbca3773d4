"""What a killed process leaves of a state file, and mending that without destroying anything."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from hodor import Record

# Three headers, written one by one. Rows come only after them.
_HEADER_BYTES = 3 * 4096
_MAGIC = slice(8, 12)
_LOGS = (".wal", ".wal.checkpoint", ".wal.recovery")
_LARGEST_COPY_BYTES = 1 << 30


@contextmanager
def one_at_a_time(file: Path) -> Iterator[None]:
    """DuckDB's own lock covers only a file that it can open. This one is on the folder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            # Some network file systems have no such locks.
            with suppress(OSError):
                folder = os.open(file.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def is_half_made(file: Path) -> bool:
    """Too short to hold a record, and nothing but the start of a DuckDB file."""
    if not file.is_file() or file.stat().st_size > _HEADER_BYTES:
        return False
    start = file.read_bytes()
    unfinished = len(start) < _HEADER_BYTES or not any(start[-4096:])
    return not any(start) or (start[_MAGIC] == b"DUCK" and unfinished)


def create(file: Path) -> None:
    """Put an empty database where there is none, or a half-made one."""
    set_logs_aside(file)
    draft = file.with_name(f"{file.name}.hodor-draft")
    draft.unlink(missing_ok=True)
    try:
        duckdb.connect(draft).close()
        if file.exists():
            # In place, since its owner, its mode or a mount may be why it was made in advance.
            with file.open("r+b") as opened:
                opened.write(draft.read_bytes())
        else:
            draft.rename(file)
    finally:
        draft.unlink(missing_ok=True)


def set_logs_aside(file: Path) -> None:
    for log in (file.with_name(file.name + ending) for ending in _LOGS):
        if log.is_file():
            log.rename(log.with_name(f"{log.name}.unusable-{time.time_ns()}"))


@contextmanager
def without_logs(file: Path) -> Iterator[duckdb.DuckDBPyConnection | None]:
    """A copy as of the last checkpoint. None if that is damaged too, or holds more than state tables."""
    with ExitStack() as stack:
        usable = None
        if file.stat().st_size <= _LARGEST_COPY_BYTES:
            copy = shutil.copyfile(file, Path(stack.enter_context(tempfile.TemporaryDirectory()), file.name))
            with suppress(duckdb.Error):
                connection = stack.enter_context(duckdb.connect(copy, read_only=True))
                relations = connection.execute(
                    "select list(lower(column_name)) from duckdb_columns()"
                    " where not internal group by table_oid"
                ).fetchall()
                if all(set(columns) == set(Record._fields) for (columns,) in relations):
                    usable = connection
        yield usable
