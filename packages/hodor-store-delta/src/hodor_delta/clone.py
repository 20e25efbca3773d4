"""Clones that hold exactly the version asked for, and cost the target nothing when they are refused."""

from __future__ import annotations

import uuid
from contextlib import suppress

from hodor import HodorError, Missing, Relation, Table, Warehouse
from hodor_delta.catalog import HIVE_CATALOGS, Entry, look_up
from hodor_delta.sql import quote, reason
from hodor_delta.states import read_states

_MANAGED = ("MANAGED", "MANAGED_SHALLOW_CLONE")


class Clone:
    def __init__(self, warehouse: Warehouse, source: Relation, target: Relation, version: str) -> None:
        self._warehouse = warehouse
        self._source = source
        self._target = target
        self._version = version

    def make(self, *, independent: bool) -> None:
        if self._source == self._target:
            raise HodorError(f"{self._source} cannot be a clone of itself")
        listings = look_up(self._warehouse, [self._source, self._target])
        states = read_states(self._warehouse, listings)
        source, old = listings[self._source], listings[self._target]
        self._require_version(states.of[self._source])
        # A clone without a LOCATION is managed, which is not what dbt would build for these.
        if not isinstance(source, Entry) or source.table_type not in _MANAGED:
            raise HodorError(f"{self._source} is not a managed table")
        if not (
            isinstance(old, Missing) or (isinstance(old, Entry) and old.table_type in (*_MANAGED, "VIEW"))
        ):
            raise HodorError(f"{self._target} is not a managed table or a view")

        # Shallow clones don't nest, and only Unity Catalog keeps a source's VACUUM from breaking them.
        in_hive = self._source.database in HIVE_CATALOGS or self._target.database in HIVE_CATALOGS
        depth = "deep" if independent or source.is_shallow_clone or in_hive else "shallow"
        # The newest commit has the rows of the newest change, whose own files may have been vacuumed.
        clause = f"{depth} clone {quote(self._source)} version as of {states.heads[self._source]}"
        if isinstance(old, Missing):
            self._create(self._target, clause)
        elif depth == "deep" and old.table_type == "MANAGED" and self._target in states.heads:
            self._replace_in_place(clause, states.heads[self._target])
        else:
            self._swap(clause, "view" if old.table_type == "VIEW" else "table")

    def _create(self, relation: Relation, clause: str) -> None:
        self._run(f"create table {quote(relation)} {clause}")
        self._confirm(undo=f"drop table {quote(relation)}")

    def _replace_in_place(self, clause: str, head: int) -> None:
        """Keeps the table's grants and history, as dbt's own build would."""
        self._run(f"create or replace table {quote(self._target)} {clause}")
        self._confirm(undo=f"restore table {quote(self._target)} to version as of {head}")

    def _swap(self, clause: str, kind: str) -> None:
        """A change of table type takes a drop, which waits until the clone is known to be good."""
        staged = self._target._replace(name=f"hodor_clone_{uuid.uuid4().hex}")
        self._create(staged, clause)
        try:
            self._run(f"drop {kind} {quote(self._target)}")
        except HodorError:
            self._discard(staged)
            raise
        try:
            self._run(f"alter table {quote(staged)} rename to {quote(self._target)}")
        except HodorError:
            self._discard(staged)
            self._create(self._target, clause)

    def _discard(self, staged: Relation) -> None:
        with suppress(HodorError):
            self._run(f"drop table {quote(staged)}")

    def _confirm(self, undo: str) -> None:
        """A commit's number alone would also fit a source that was dropped and made again meanwhile."""
        try:
            states = read_states(self._warehouse, look_up(self._warehouse, [self._source]))
            self._require_version(states.of[self._source])
        except HodorError:
            self._run(undo)
            raise

    def _require_version(self, state: object) -> None:
        if not isinstance(state, Table) or state.version != self._version:
            raise HodorError(f"{self._source} is no longer at version {self._version}")

    def _run(self, sql: str) -> None:
        try:
            self._warehouse.query(sql)
        except Exception as error:
            raise HodorError(reason(error)) from error
