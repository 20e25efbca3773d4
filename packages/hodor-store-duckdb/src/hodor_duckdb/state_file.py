"""Opening the file that holds the state table."""

from __future__ import annotations

import os
import random
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from hodor import HodorError, StoreContext, Warehouse
from hodor_duckdb import healing
from hodor_duckdb.sql import Query, first_line

_DEFAULT_PATH = ".hodor/state.duckdb"
_IGNORE_HEADER = b"# Written by hodor.\n"
# A connection string must not become a file's name, as it may hold a password.
_NO_FILE = re.compile(r"^:memory:$|^md:|://|:[^/\\]*@|\b(password|pwd|token)\s*=", re.IGNORECASE)
_LOCK_WAIT_SECONDS = 5
_ROWS_PER_FETCH = 2048
_LOCKED = (
    "Could not set lock",
    "being used by another process",
    "different configuration",
    "handle conflict",
)
_BAD_LOG = ("replaying WAL", "This WAL", "WAL does not match", "Corrupt WAL")
_UNWRITABLE = (
    "Permission denied",
    "Read-only file system",
    "No space left",
    "Is a directory",
    "Access is denied",
)


class StateFile:
    """Held only while in use, since DuckDB lets one process at a time write to a file."""

    def __init__(self, context: StoreContext) -> None:
        self._context = context
        typed = context.settings.get("path") or _DEFAULT_PATH
        # Not Path's methods: `expanduser` raises for an unknown user, and `resolve` does I/O.
        self.path = Path(os.path.abspath(context.project_dir / os.path.expanduser(typed)))  # noqa: PTH100, PTH111
        self._is_file = not _NO_FILE.search(typed)

    def exists(self) -> bool:
        with self._explained():
            return self.path.exists()

    @contextmanager
    def open(self, *, write: bool, heal: bool) -> Iterator[tuple[Query, str]]:
        """Yield a way to run SQL, and the file's name as a catalog.

        Unless it may `heal` a half-made file, this changes nothing, and reads what healing would leave.
        """
        with self._explained(), ExitStack() as stack:
            if shared := self._catalog_in_warehouse():
                yield shared[0].query, shared[1]
                return
            self._refuse_data_file()
            if heal and not self.path.exists():
                self._create()
            try:
                connection = stack.enter_context(self._connect(write))
            except duckdb.Error as error:
                if _mentions(error, (*_LOCKED, *_UNWRITABLE)):
                    raise
                connection = stack.enter_context(self._connect_despite_damage(write, heal, stack))

            def query(sql: str) -> list[tuple[Any, ...]]:
                result = connection.execute(sql)
                # In pieces, so that DuckDB does not hold a whole second copy.
                return [row for rows in iter(lambda: result.fetchmany(_ROWS_PER_FETCH), []) for row in rows]

            yield query, query("select current_database()")[0][0]

    def check_creatable(self) -> None:
        with self._explained():
            folder = next(parent for parent in self.path.parents if parent.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
                raise PermissionError(f"{folder} is not a folder that you can write to")

    def _catalog_in_warehouse(self) -> tuple[Warehouse, str] | None:
        """Where dbt has the file open, a second connection with other options would shut one of us out."""
        warehouse = self._context.warehouse
        if warehouse is None or warehouse.adapter_type != "duckdb":
            return None
        places = [warehouse.profile, *(warehouse.profile.get("attach") or ())]
        if not any(self._is(place.get("path")) for place in places):
            return None
        attached = warehouse.query("select database_name, path from duckdb_databases()")
        return next(((warehouse, name) for name, path in attached if self._is(path)), None)

    def _is(self, path: object) -> bool:
        return isinstance(path, str) and Path(path).expanduser().resolve() == self.path.resolve()

    def _create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = self.path.resolve()
        with healing.one_at_a_time(file):
            if not file.exists():
                self._keep_out_of_git()
                healing.create(file)

    def _connect_despite_damage(self, write: bool, heal: bool, stack: ExitStack) -> duckdb.DuckDBPyConnection:
        file = self.path.resolve()
        with healing.one_at_a_time(file):
            try:
                # Another job may have healed it meanwhile.
                return self._connect(write)
            except duckdb.Error as error:
                if _mentions(error, _LOCKED):
                    raise
                if healing.is_half_made(file):
                    if write:
                        file.open("r+b").close()  # Raises if healing would be refused.
                    if not heal:
                        return duckdb.connect()
                    self._keep_out_of_git()
                    healing.create(file)
                elif _mentions(error, _BAD_LOG) and (copy := stack.enter_context(healing.without_logs(file))):
                    if not heal:
                        return copy
                    healing.set_logs_aside(file)
                else:
                    raise
            return self._connect(write)

    def _connect(self, write: bool) -> duckdb.DuckDBPyConnection:
        deadline = time.monotonic() + min(_LOCK_WAIT_SECONDS, self._context.timeout_seconds / 2)
        while True:
            try:
                return duckdb.connect(self.path, read_only=not write)
            except duckdb.Error as error:
                if not _mentions(error, _LOCKED) or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0.02, 0.1))

    def _refuse_data_file(self) -> None:
        # DuckDB opens such a file as a view in memory, where records would vanish.
        if {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"} & {
            s.lower() for s in self.path.suffixes
        }:
            raise HodorError(
                f"hodor_path names a data file, {self.path}. Choose a name that ends in .duckdb."
            )

    def _keep_out_of_git(self) -> None:
        name = "".join(f"\\{c}" if c in "\\*?[] " else c for c in self.path.name)
        ignore = self.path.with_name(".gitignore")
        # By name, never `*`: the folder may hold the user's files. A .gitignore of theirs is left alone.
        rules = f"/{name}\n/{name}.*\n".encode(errors="replace")
        with suppress(OSError):
            if not ignore.exists():
                itself = b"" if any(self.path.parent.iterdir()) else b"/.gitignore\n"
                ignore.write_bytes(_IGNORE_HEADER + itself + rules)
            elif (present := ignore.read_bytes()).startswith(_IGNORE_HEADER) and rules not in present:
                ignore.write_bytes(present.rstrip() + b"\n" + rules)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if not self._is_file:
            raise HodorError(f"hodor_path must be a local file, such as {_DEFAULT_PATH}.")
        try:
            yield
        except (duckdb.Error, OSError) as error:
            if _mentions(error, _LOCKED):
                cure = "Close the program that has it open, or give this job its own hodor_path."
            elif isinstance(error, OSError) or _mentions(error, _UNWRITABLE):
                cure = "Make it writable, or set hodor_path to a place that is."
            else:
                cure = (
                    "If it is damaged, move it away or set another hodor_path; everything then builds once."
                )
            cause = first_line(error).rstrip(".")
            raise HodorError(f"The state file {self.path} cannot be used: {cause}. {cure}") from error


def _mentions(error: Exception, phrases: Iterable[str]) -> bool:
    return any(phrase in str(error) for phrase in phrases)
