"""The queries that every SQL-backed store shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from hodor.api.values import Invocation, Record, Scope

_IDS_PER_QUERY = 1000


class SqlStore(ABC):
    """Most of a `Store`. Add `location`, `append`, `check_writable`, `close` and the members below."""

    COLUMNS = ", ".join(Record._fields)
    SUCCESSFUL_BUILD = "built_at_ms is not null and status in ('success', 'pass', 'warn', 'fail')"

    @property
    @abstractmethod
    def table(self) -> str:
        """The state table's quoted name."""

    @abstractmethod
    def run(self, sql: str, parameters: Sequence[str | int]) -> Iterable[Sequence[Any]]:
        """Run a SELECT or DELETE with a `?` for each parameter. Without the table there are no rows."""

    def latest(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest_builds("=", scope, since_ms)

    def elsewhere(self, scope: Scope, since_ms: int) -> Iterable[Record]:
        return self._newest_builds("<>", scope, since_ms)

    def invocations(self, scope: Scope, limit: int) -> Iterable[Invocation]:
        rows = self.run(
            f"select invocation_id, min(recorded_at_ms), max(recorded_at_ms), count(*) from {self.table}"
            " where project_name = ? and target_name = ? and recorded_at_ms is not null"
            f" group by invocation_id order by max(recorded_at_ms) desc limit {int(limit)}",
            scope,
        )
        return [Invocation(name, int(first), int(last), int(count)) for name, first, last, count in rows]

    def history(
        self,
        scope: Scope,
        since_ms: int = 0,
        *,
        invocation_id: str | None = None,
        unique_ids: Collection[str] | None = None,
    ) -> Iterable[Record]:
        where = "project_name = ? and target_name = ? and recorded_at_ms >= ?"
        parameters: list[str | int] = [*scope, since_ms]
        if invocation_id is not None:
            where += " and invocation_id = ?"
            parameters.append(invocation_id)
        if unique_ids and len(unique_ids) <= _IDS_PER_QUERY:
            where += f" and unique_id in ({', '.join('?' * len(unique_ids))})"
            parameters.extend(unique_ids)
        rows = self.run(
            f"select {self.COLUMNS} from {self.table} where {where} order by recorded_at_ms", parameters
        )
        wanted = None if unique_ids is None else set(unique_ids)
        return (r for r in map(Record._make, rows) if wanted is None or r.unique_id in wanted)

    def prune(self, scope: Scope, before_ms: int, *, dry_run: bool) -> int:
        old = f"from {self.table} where project_name = ? and target_name = ? and recorded_at_ms < ?"
        count = sum(int(row[0]) for row in self.run(f"select count(*) {old}", [*scope, before_ms]))
        if count and not dry_run:
            list(self.run(f"delete {old}", [*scope, before_ms]))
        return count

    def _newest_builds(self, target_is: str, scope: Scope, since_ms: int) -> Iterable[Record]:
        rows = self.run(
            f"select {self.COLUMNS} from (select {self.COLUMNS}, row_number() over (partition by"
            " target_name, node_key order by built_at_ms desc, recorded_at_ms desc) as recency"
            f" from {self.table} where project_name = ? and target_name {target_is} ?"
            f" and recorded_at_ms >= ? and {self.SUCCESSFUL_BUILD}) as builds where recency = 1",
            [*scope, since_ms],
        )
        return map(Record._make, rows)
