"""The state table in any Postgres, Lakebase included."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hodor import BusyError, HodorError, Record, Scope, SqlStore, StoreContext
from hodor_postgres.store.address import read_address
from hodor_postgres.store.session import Session
from hodor_postgres.store.table import COLUMN_TYPES, INDEX_KEY, NODE_HASH, StateTable

if TYPE_CHECKING:
    from psycopg import Connection

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ROWS_PER_INSERT = 1000
_FIELDS = ", ".join(f"(fields ->> {place})::{kind}" for place, kind in enumerate(COLUMN_TYPES.values()))
_ROWS_FROM_JSON = f"select {_FIELDS} from jsonb_array_elements($1) as fields"
# With stale statistics the planner may sort the whole table for each step of the walk.
_ONLY_INDEX_SCANS = "set local enable_sort = off; set local enable_seqscan = off"


class PostgresStore(SqlStore):
    def __init__(self, context: StoreContext) -> None:
        if not context.schema:
            raise HodorError(
                "The postgres store needs hodor_schema, the schema of its table. Set it on the target in"
                " profiles.yml, or as HODOR_SCHEMA."
            )
        address = read_address(context)
        self.location = f"postgres {address}, table {context.schema}.{context.table}"
        self._table = StateTable(context.schema, context.table)
        self._session = Session(address, context, self.location)
        self._read_only = context.read_only

    @property
    def table(self) -> str:
        return self._table.quoted

    def run(self, sql: str, parameters: Sequence[str | int]) -> Iterable[Sequence[Any]]:
        places = itertools.count(1)
        statement = re.sub(r"\?", lambda _: f"${next(places)}", sql)

        def work(connection: Connection[Any]) -> list[Any]:
            if not self._table.survey(connection).has_table:
                return []
            cursor = connection.execute(statement, _storable(parameters))
            return cursor.fetchall() if cursor.description else []

        return self._session.transact(work)

    def latest(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        found = self._walk_index(scope, since_ms, elsewhere=False)
        return super().latest(scope, since_ms) if found is None else found

    def elsewhere(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        found = self._walk_index(scope, since_ms, elsewhere=True)
        return super().elsewhere(scope, since_ms) if found is None else found

    def append(self, records: Sequence[Record]) -> None:
        if not records:
            return
        rows = [_storable(record) for record in records]
        batch = rows[0][:1]
        maybe_committed = False

        def work(connection: Connection[Any]) -> None:
            nonlocal maybe_committed
            # If the connection dropped during the commit, its server process may still be at it.
            lock = "select pg_advisory_xact_lock(hashtextextended($1, 0))"
            if maybe_committed:
                connection.execute(lock, batch)
                stored = f"select 1 from {self.table} where record_id = $1"
                if self._table.survey(connection).has_table and connection.execute(stored, batch).fetchone():
                    return
            self._insert(connection, rows)
            connection.execute(lock, batch)
            maybe_committed = True

        try:
            self._session.transact(work)
        except BusyError as error:
            if maybe_committed:
                # They must not be sent again.
                raise HodorError(str(error)) from None
            raise

    def check_writable(self) -> None:
        self._session.transact(lambda connection: self._insert(connection, []), commit=False)

    def ddl(self) -> str:
        return "\n".join(f"{statement};" for statement in self._table.statements())

    def close(self) -> None:
        self._session.close()

    def _insert(self, connection: Connection[Any], rows: Sequence[list[Any]]) -> None:
        if self._read_only:
            raise HodorError(f"{self.location} is open for reading only.")
        self._table.create_missing(connection)
        # Not COPY, which a table with row security refuses.
        insert = f"insert into {self.table} ({self.COLUMNS}) {_ROWS_FROM_JSON}"
        for start in range(0, len(rows) or 1, _ROWS_PER_INSERT):
            connection.execute(insert, [json.dumps(rows[start : start + _ROWS_PER_INSERT])])

    def _walk_index(self, scope: Scope, since_ms: int, *, elsewhere: bool) -> list[Record] | None:
        """Step from each node's newest build to the next node's, so that older records cost nothing.

        None if the table has no index that can be used so.
        """

        def first(condition: str) -> str:
            return (
                f"select {NODE_HASH} as node, {self.COLUMNS} from {self.table} where project_name = $1"
                f" and {condition} and recorded_at_ms >= $3 and {self.SUCCESSFUL_BUILD}"
                f" order by {INDEX_KEY} limit 1"
            )

        targets = "select $2::text as target"
        if elsewhere:
            targets = (
                f"select target_name as target from ({first('target_name is not null')}) as step union all"
                f" select target_name from targets, lateral ({first('target_name > target')}) as step"
            )
        statement = f"""
            with recursive targets as ({targets}),
            newest as (
                select step.* from targets, lateral ({first("target_name = target")}) as step
                where target {"<>" if elsewhere else "="} $2
                union all
                select step.* from (select target_name as target, node as previous from newest) as reached,
                    lateral ({first(f"target_name = target and {NODE_HASH} > previous")}) as step
            )
            select {self.COLUMNS} from newest"""

        def work(connection: Connection[Any]) -> list[Record] | None:
            survey = self._table.survey(connection)
            if not survey.has_table:
                return []
            # Under row security Postgres does not look up a function's value in an index.
            if not survey.has_index or survey.row_security:
                return None
            connection.execute(_ONLY_INDEX_SCANS)
            return list(map(Record._make, connection.execute(statement, _storable([*scope, since_ms]))))

        return self._session.transact(work)


def _storable(values: Iterable[Any]) -> list[Any]:
    return [
        _UNSTORABLE.sub("\ufffd", value)
        if isinstance(value, str) and ("\0" in value or not value.isascii())
        else value
        for value in values
    ]
