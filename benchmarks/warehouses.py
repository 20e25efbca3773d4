"""What the engine reads when it runs without dbt."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from hodor import Column, Environment, Function, Relation, RelationState, Table
from hodor.model.hashing import text_digest
from hodor_duckdb.sql_rules import SQL_RULES

DATABASE = "warehouse"
_COLUMNS = 12


class DuckDBWarehouse:
    adapter_type = "duckdb"
    timeout_seconds = 600.0

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.profile: Mapping[str, Any] = {}

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            return cursor.execute(sql).fetchall()

    def quote(self, *parts: str) -> str:
        return ".".join(f'"{part}"' for part in parts)


class StillProbe:
    """Stands in for a warehouse in which every table exists and none ever changes."""

    dialect = "duckdb"
    sql_rules = SQL_RULES
    default_store = "duckdb"
    batch_size = 250

    def environment(self) -> Environment:
        return Environment(now_ms=int(time.time() * 1000), database=DATABASE, search_path=("main",))

    def inspect(self, relations: Sequence[Relation]) -> Mapping[Relation, RelationState]:
        return {relation: _table(text_digest(str(relation))) for relation in relations}

    def functions(self, names: Sequence[str]) -> Mapping[str, Function]:
        return {name: Function() for name in names}


def _table(token: str) -> Table:
    # New strings for each table, as a driver would return.
    columns = tuple(Column(f"column_{n}", f"DECIMAL(16,{n})") for n in range(_COLUMNS))
    return Table(version=f"20000:{token}", columns=columns, by_content=True, annotations=token[::-1])
