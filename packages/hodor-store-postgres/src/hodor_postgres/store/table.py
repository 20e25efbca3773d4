"""The state table's definition, and creating the parts of it that are missing."""

from __future__ import annotations

import hashlib
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from hodor import BusyError, HodorError, Record, SqlStore

if TYPE_CHECKING:
    from psycopg import Connection

COLUMN_TYPES = {name: "bigint" if name.endswith("_ms") else "text" for name in Record._fields}
# An index entry holds at most 2.7 kB, and a node key has no limit. Should two keys ever share a hash,
# one of the nodes has no history, and builds.
NODE_HASH = "hashtextextended(node_key, 0)"
INDEX_KEY = f"project_name, target_name, {NODE_HASH}, built_at_ms desc, recorded_at_ms desc"
_INDEX_AS_STORED = f"btree ({INDEX_KEY.replace(', 0)', ', (0)::bigint)')})"
_CREATION_LOCK = int.from_bytes(b"hodor", "big")
_CREATION_SECONDS = 1.5

# `pg_get_indexdef` locks the index's table. In a `where`, Postgres may call it on every index there is.
_SURVEY = """
select n.oid is not null, c.oid is not null,
    (select json_object_agg(attname, format_type(atttypid, null)) from pg_attribute
        where attrelid = c.oid and attnum > 0 and not attisdropped),
    (select bool_or(strpos(lower(pg_get_indexdef(indexrelid)), $3) > 0) is true
        from pg_index where indrelid = c.oid and indisvalid),
    c.relkind = 'r' and pg_has_role(c.relowner, 'usage') and has_schema_privilege(n.oid, 'create')
        and not exists (select from pg_class where relnamespace = n.oid and relname = $4::name),
    c.relrowsecurity
from (select) as one
left join pg_namespace n on n.nspname = $1::name
left join pg_class c on c.relnamespace = n.oid and c.relname = $2::name
"""


class Survey(NamedTuple):
    has_schema: bool
    has_table: bool
    columns: dict[str, str] | None
    has_index: bool
    may_index: bool
    row_security: bool


class StateTable:
    def __init__(self, schema: str, name: str) -> None:
        self._schema, self._name = schema, name
        # Postgres cuts names at 63 bytes, which would take off the suffix.
        stem = name if len(name.encode()) <= 56 else hashlib.sha256(name.encode()).hexdigest()[:16]
        self._index = f"{stem}_latest"
        self.quoted = f"{_quote(schema)}.{_quote(name)}"

    def statements(self) -> tuple[str, str, str]:
        """What creates the schema, the table and the index."""
        columns = ",\n".join(f"    {name} {kind}" for name, kind in COLUMN_TYPES.items())
        return (
            f"create schema if not exists {_quote(self._schema)}",
            f"create table if not exists {self.quoted} (\n{columns}\n)",
            f"create index if not exists {_quote(self._index)} on {self.quoted}\n"
            f"    ({INDEX_KEY})\n    where {SqlStore.SUCCESSFUL_BUILD}",
        )

    def survey(self, connection: Connection[Any]) -> Survey:
        """What exists now. Raises if something else has the table's name."""
        (row,) = connection.execute(_SURVEY, [self._schema, self._name, _INDEX_AS_STORED, self._index])
        survey = Survey(*row)
        found = {
            name: kind.replace("character varying", "text") for name, kind in (survey.columns or {}).items()
        }
        lacking = [f"{name} {kind}" for name, kind in COLUMN_TYPES.items() if found.get(name) != kind]
        if survey.has_table and lacking:
            more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
            raise HodorError(
                f"{self._schema}.{self._name} is not hodor's state table: it lacks the columns"
                f" {', '.join(lacking[:3])}{more}. Set hodor_table to another name, or create the table with"
                " the output of `dbt-hodor ddl`."
            )
        return survey

    def create_missing(self, connection: Connection[Any]) -> None:
        """`if not exists` is not enough: it needs the right to create, and fails in a race."""
        from psycopg.errors import DuplicateSchema, UniqueViolation

        deadline = time.monotonic() + _CREATION_SECONDS
        # Not queueing for the lock: all who wait can go on as soon as one has made the table.
        while not (survey := self.survey(connection)).has_table:
            if _try_to_lock(connection):
                break
            if time.monotonic() > deadline:
                raise BusyError(f"Cannot create {self.quoted}: another session is creating a state table.")
            time.sleep(0.05)
        if not survey.has_table:
            survey = self.survey(connection)
        if survey.has_table:
            if survey.may_index and not survey.has_index and _try_to_lock(connection):
                self._try_to_index(connection)
            return
        schema, table, index = self.statements()
        if not survey.has_schema:
            connection.execute("savepoint creating")
            try:
                connection.execute(schema)
            except (DuplicateSchema, UniqueViolation):
                # dbt, which does not take the lock, has just created it for its models.
                connection.execute("rollback to creating")
        connection.execute(table)
        connection.execute(index)

    def _try_to_index(self, connection: Connection[Any]) -> None:
        """Indexing keeps other jobs from writing, and the records can do without it."""
        from psycopg.errors import LockNotAvailable, QueryCanceled

        ((usual,),) = connection.execute("show statement_timeout")
        with suppress(LockNotAvailable, QueryCanceled), connection.transaction():
            connection.execute("set local statement_timeout = '1s'")
            connection.execute(self.statements()[2])
            connection.execute("select set_config('statement_timeout', $1, true)", [usual])


def _try_to_lock(connection: Connection[Any]) -> bool:
    ((locked,),) = connection.execute("select pg_try_advisory_xact_lock($1)", [_CREATION_LOCK])
    return bool(locked)


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
