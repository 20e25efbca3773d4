"""Clones that hold exactly the version asked for, and cost the target nothing when they are refused."""

from __future__ import annotations

from hodor import HodorError, Missing, Relation, Table, Warehouse
from hodor_delta.catalog import HIVE_CATALOGS, Entry, look_up
from hodor_delta.sql import quote, reason, token
from hodor_delta.states import read_states

_MANAGED = ("MANAGED", "MANAGED_SHALLOW_CLONE")


class Clone:
    def __init__(self, warehouse: Warehouse, source: Relation, target: Relation, version: str) -> None:
        self._warehouse = warehouse
        self._source = source
        self._target = target
        self._version = version
        # Always the same for one target, so that the next clone finds one that a killed run left.
        self._staged = target._replace(name=f"hodor_clone_{token(target.name.lower())}")

    def make(self, *, independent: bool) -> None:
        if self._source == self._target:
            raise HodorError(f"{self._source} cannot be a clone of itself")
        listings = look_up(self._warehouse, [self._source, self._target, self._staged])
        if isinstance(listings.pop(self._staged), Entry):
            self._discard_staged()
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
        # dbt replaces a managed table in place, which keeps its grants, tags and history. So must a clone,
        # and a table cannot become a shallow clone without a drop.
        stays_managed = isinstance(old, Entry) and old.table_type == "MANAGED"
        depth = "deep" if independent or source.is_shallow_clone or in_hive or stays_managed else "shallow"
        # The newest commit has the rows of the newest change, whose own files may have been vacuumed.
        clause = f"{depth} clone {quote(self._source)} version as of {states.heads[self._source]}"
        head = states.heads.get(self._target)
        if isinstance(old, Missing):
            self._create(self._target, clause)
        elif stays_managed:
            if head is None:
                why = getattr(states.of[self._target], "why", "it has no history")
                raise HodorError(f"{self._target} cannot be replaced in place: {why}")
            self._run(f"create or replace table {quote(self._target)} {clause}")
            self._confirm(undo=self._restore(head))
        elif old.protection:
            raise HodorError(f"{self._target} has {old.protection}")
        elif depth == "shallow" and head is not None and self._replaces_shallow_clone(clause):
            self._confirm(undo=self._restore(head))
        else:
            self._swap(clause, "view" if old.table_type == "VIEW" else "table")

    def _create(self, relation: Relation, clause: str) -> None:
        self._run(f"create table {quote(relation)} {clause}")
        self._confirm(undo=f"drop table {quote(relation)}")

    def _replaces_shallow_clone(self, clause: str) -> bool:
        """`dbt clone` does this, although Databricks documents that it may be refused."""
        try:
            self._run(f"create or replace table {quote(self._target)} {clause}")
        except HodorError:
            return False
        return True

    def _restore(self, head: int) -> str:
        return f"restore table {quote(self._target)} to version as of {head}"

    def _swap(self, clause: str, kind: str) -> None:
        """A change of table type takes a drop, which waits until the clone is known to be good."""
        try:
            self._create(self._staged, clause)
            self._run(f"drop {kind} {quote(self._target)}")
        except BaseException:
            self._discard_staged()
            raise
        try:
            self._run(f"alter table {quote(self._staged)} rename to {quote(self._target)}")
        except HodorError:
            try:
                self._create(self._target, clause)
            finally:
                self._discard_staged()

    def _discard_staged(self) -> None:
        try:
            self._run(f"drop table if exists {quote(self._staged)}")
        except HodorError as error:
            raise HodorError(f"drop {self._staged} yourself, since hodor could not: {error}") from error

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
