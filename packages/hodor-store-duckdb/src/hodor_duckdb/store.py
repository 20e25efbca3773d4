"""The state table in a DuckDB file."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hodor import HodorError, Record, Scope, SqlStore, StoreContext
from hodor_duckdb.sql import Query, literal, quote
from hodor_duckdb.state_file import StateFile

_TYPES = {name: "BIGINT" if name.endswith("_ms") else "VARCHAR" for name in Record._fields}
_RECORDS_PER_INSERT = 2000


class DuckDBStore(SqlStore):
    def __init__(self, context: StoreContext) -> None:
        self._file = StateFile(context)
        self._schema = context.schema or "main"
        self._name = context.table
        self._read_only = context.read_only

    @property
    def location(self) -> str:
        return f"{self._schema}.{self._name} in {self._file.path}"

    @property
    def table(self) -> str:
        """`run` puts the catalog before it: a file named like the schema makes two parts ambiguous."""
        return quote(self._schema, self._name)

    def ddl(self) -> str:
        return self._ddl()

    def run(self, sql: str, parameters: Sequence[str | int]) -> Iterable[Sequence[Any]]:
        if not self._file.exists():
            return ()
        with self._open(write=sql.startswith("delete")) as (query, catalog):
            if not self._has_table(query, catalog):
                return ()
            # As literals, because binding a parameter makes DuckDB import pandas.
            values = [literal(p) if isinstance(p, str) else str(int(p)) for p in parameters]
            pieces = (piece.replace(self.table, f"{quote(catalog)}.{self.table}") for piece in sql.split("?"))
            rows = deque(query("".join(p + v for p, v in zip(pieces, [*values, ""], strict=True))))
        return (rows.popleft() for _ in range(len(rows)))

    def latest(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest("=", "node_key", scope, since_ms)

    def elsewhere(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest("<>", "target_name, node_key", scope, since_ms)

    def append(self, records: Sequence[Record]) -> None:
        if not records:
            return
        values = ", ".join(f"r[{n}]::{kind}" for n, kind in enumerate(_TYPES.values(), 1))
        with self._open(write=True) as (query, catalog):
            if not self._has_table(query, catalog):
                query(self._ddl(catalog))
            for start in range(0, len(records), _RECORDS_PER_INSERT):
                text = json.dumps(records[start : start + _RECORDS_PER_INSERT], ensure_ascii=False)
                batch = literal(text.encode(errors="replace").decode())
                query(
                    f"insert into {quote(catalog)}.{self.table} ({self.COLUMNS}) select {values}"
                    f""" from (select unnest(from_json({batch}, '[["VARCHAR"]]')) as r)"""
                )

    def check_writable(self) -> None:
        if not self._file.exists():
            self._file.check_creatable()
            return
        with self._open(write=True, heal=False) as (query, catalog):
            self._has_table(query, catalog)

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _newest(self, target_is: str, key: str, scope: Scope, since_ms: int) -> Iterable[Record]:
        # Choosing by row id first leaves the wide columns of all older records unread.
        rows = self.run(
            f"select {self.COLUMNS} from {self.table} where rowid in"
            " (select arg_max(rowid, built_at_ms::hugeint * 18446744073709551616 + recorded_at_ms)"
            f" from {self.table} where project_name = ? and target_name {target_is} ?"
            f" and recorded_at_ms >= ? and {self.SUCCESSFUL_BUILD} group by {key})",
            [*scope, since_ms],
        )
        return map(Record._make, rows)

    @contextmanager
    def _open(self, *, write: bool, heal: bool = True) -> Iterator[tuple[Query, str]]:
        if write and self._read_only:
            raise HodorError(f"{self.location} was opened only for reading.")
        with self._file.open(write=write, heal=write and heal) as opened:
            yield opened

    def _ddl(self, *catalog: str) -> str:
        columns = ",\n".join(f"    {name} {kind}" for name, kind in _TYPES.items())
        return (
            f"CREATE SCHEMA IF NOT EXISTS {quote(*catalog, self._schema)};\n"
            f"CREATE TABLE IF NOT EXISTS {quote(*catalog, self._schema, self._name)} (\n{columns}\n);"
        )

    def _has_table(self, query: Query, catalog: str) -> bool:
        rows = query(
            "select lower(column_name), data_type from duckdb_columns()"
            f" where database_name = {literal(catalog)}"
            f" and lower(schema_name) = lower({literal(self._schema)})"
            f" and lower(table_name) = lower({literal(self._name)})"
        )
        found: dict[str, str] = dict(rows)
        wrong = [name for name in _TYPES | found if found.get(name) != _TYPES.get(name)]
        if found and wrong:
            raise HodorError(
                f"{self.location} is not hodor's state table: it differs in column {wrong[0]}."
                " Set hodor_table to another name, or create the table with `dbt-hodor ddl`."
            )
        return bool(found)
