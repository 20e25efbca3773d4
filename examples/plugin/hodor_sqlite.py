"""Keeps hodor's state in a SQLite file: `hodor_store: sqlite`, and optionally `hodor_sqlite_file`."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from hodor import HodorError, Record, Setting, SqlStore, Store, StoreContext, hookimpl


@hookimpl
def hodor_stores() -> Mapping[str, Callable[[StoreContext], Store]]:
    return {"sqlite": SqliteStore}


@hookimpl
def hodor_settings() -> Iterable[Setting]:
    return [Setting("sqlite_file")]


class SqliteStore(SqlStore):
    def __init__(self, context: StoreContext) -> None:
        self._file = context.project_dir / context.settings.get("sqlite_file", "hodor.sqlite")
        self._name = context.table

    @property
    def location(self) -> str:
        return f"{self._name} in {self._file}"

    @property
    def table(self) -> str:
        return f'"{self._name}"'

    def run(self, sql: str, parameters: Sequence[str | int]) -> Iterable[Sequence[Any]]:
        if not self._file.exists():
            return []
        with self._connect() as db:
            exists = db.execute(f"pragma table_info({self.table})").fetchall()
            return db.execute(sql, parameters).fetchall() if exists else []

    def append(self, records: Sequence[Record]) -> None:
        columns = ", ".join(
            f"{name} {'bigint' if name.endswith('_ms') else 'text'}" for name in Record._fields
        )
        marks = ", ".join("?" for _ in Record._fields)
        with self._connect() as db:
            db.execute(f"create table if not exists {self.table} ({columns})")
            db.executemany(f"insert into {self.table} ({self.COLUMNS}) values ({marks})", records)

    def check_writable(self) -> None:
        if not os.access(self._file if self._file.exists() else self._file.parent, os.W_OK):
            raise HodorError(f"{self._file} cannot be written. Set hodor_sqlite_file to another place.")

    def close(self) -> None:
        """Each call has its own connection, since calls come from any thread."""

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise HodorError(f"{self._file} cannot be used: {error}. Check hodor_sqlite_file.") from error
