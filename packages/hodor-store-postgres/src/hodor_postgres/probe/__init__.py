"""What is in a Postgres warehouse, read through dbt's own connection."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hodor import Environment, Function, Memory, Relation, RelationState, Warehouse
from hodor_postgres.probe.clone import copy_table, refill_table
from hodor_postgres.probe.environment import read_environment
from hodor_postgres.probe.functions import read_functions
from hodor_postgres.probe.reader import Reader
from hodor_postgres.probe.relations import read_digest, read_state
from hodor_postgres.probe.weighing import cheapest_proof
from hodor_postgres.sql_rules import SQL_RULES


class PostgresProbe:
    dialect = "postgres"
    sql_rules = SQL_RULES
    default_store = "postgres"
    # A version costs a scan and a round trip little: each table gets the whole time limit, and no node
    # waits for a large table that it does not read.
    batch_size = 1

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._reader = Reader(warehouse)
        self._memory: Memory | None = None

    def use_memory(self, memory: Memory) -> None:
        self._memory = memory

    def environment(self) -> Environment:
        return read_environment(self._warehouse)

    def inspect(self, relations: Sequence[Relation]) -> Mapping[Relation, RelationState]:
        return {relation: read_state(self._reader, relation, self._memory) for relation in relations}

    def functions(self, names: Sequence[str]) -> Mapping[str, Function]:
        reader, search_path = self._reader, self.environment().search_path
        return reader.persist(lambda: read_functions(reader, names, search_path))

    def digest(self, relation: Relation, ignore: Collection[str]) -> str:
        reader = self._reader
        return reader.persist(lambda: read_digest(reader, relation, ignore))

    def clone(self, source: Relation, target: Relation, *, version: str, independent: bool) -> None:
        copy_table(self._reader, source, target, cheapest_proof(self._memory, source, version))

    def refill(self, source: Relation, target: Relation, *, version: str) -> None:
        refill_table(self._reader, source, target, cheapest_proof(self._memory, source, version))

    def user_query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._reader.persist(lambda: self._reader.query_as_written(sql), attempts=1)
