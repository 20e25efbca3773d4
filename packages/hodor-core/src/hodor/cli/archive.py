"""Finding records in the state table without loading all of it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from hodor.api.protocols import Store
from hodor.api.values import HodorError, Invocation, Record, Scope
from hodor.cli.entries import Entry
from hodor.state.codec import AMEND, LEDGER

_DAY_MS = 86_400_000
_MOST_RUNS = 1_000_000
_IDS_PER_QUERY = 1000
_RECORDS_PER_QUERY = 30_000
_WINDOW_GROWTH = 8


def days_ago_ms(days: int) -> int:
    return int(time.time() * 1000) - days * _DAY_MS


class Wanted(NamedTuple):
    """A node's newest record up to a time."""

    unique_id: str
    until_ms: int
    builds_only: bool = True
    node_key: str | None = None

    @classmethod
    def before(cls, entry: Entry) -> Wanted:
        """The build that a decision was compared with."""
        return cls(entry.unique_id, entry.at_ms - 1, node_key=entry.record.node_key)

    def admits(self, entry: Entry) -> bool:
        return (
            entry.at_ms <= self.until_ms
            and (entry.is_build or not self.builds_only)
            and self.node_key in (None, entry.record.node_key)
        )


class Archive:
    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self.scope = store, scope

    @cached_property
    def runs(self) -> list[Invocation]:
        """Newest first."""
        return [run for run in self._store.invocations(self.scope, _MOST_RUNS) if run.invocation_id]

    @cached_property
    def newest_builds(self) -> dict[str, Entry]:
        entries = sorted(map(Entry.of, self._store.latest(self.scope, 0)), key=lambda entry: entry.at_ms)
        return {entry.unique_id: entry for entry in entries if not entry.is_ledger}

    def require_runs(self) -> None:
        if not self.runs:
            raise HodorError(
                f"No run of {'/'.join(self.scope)} is recorded in {self._store.location}."
                " Run `dbt build` first, or choose another target with -t."
            )

    def run(self, typed: str | None) -> Invocation:
        """The run whose id starts so, or the latest."""
        self.require_runs()
        if typed is None:
            return self.runs[0]
        start = typed.strip().lower()
        found = [run for run in self.runs if run.invocation_id.lower().startswith(start)]
        found = [run for run in found if run.invocation_id.lower() == start] or found
        if len(found) != 1 or not start:
            raise HodorError(
                f"{'More than one' if found else 'No'} run of {'/'.join(self.scope)} has an id that starts"
                f" with {typed!r}. `dbt-hodor explain --runs` lists them."
            )
        return found[0]

    def entries(self, run: Invocation) -> Iterator[Entry]:
        return _decisions(self._store.history(self.scope, run.first_ms, invocation_id=run.invocation_id))

    def recent(self) -> Iterator[Entry]:
        """The records of as many recent runs as are cheap to read, oldest first."""
        count, since_ms = 0, 0
        for run in self.runs:
            count, since_ms = count + run.records, run.first_ms
            if count > _RECORDS_PER_QUERY:
                break
        return _decisions(self._store.history(self.scope, since_ms))

    def window(self, runs: Sequence[Invocation]) -> Iterator[Entry]:
        """Some runs' records and ledgers, each node's oldest first. Many are read a few nodes at a time."""
        unread = {run.invocation_id: run.records for run in runs}
        total, since_ms = sum(unread.values()), min((run.first_ms for run in runs), default=0)

        def read(unique_ids: Sequence[str] | None) -> Iterator[Entry]:
            for record in self._store.history(self.scope, since_ms, unique_ids=unique_ids):
                if record.invocation_id in unread:
                    unread[record.invocation_id] -= 1
                    yield from [Entry.of(record)] if record.action != AMEND else ()

        if total <= _RECORDS_PER_QUERY:
            yield from read(None) if runs else ()
            return
        done: set[str] = set()
        for run in runs:
            # Nodes come and go, so each run that still has unread records names more of them.
            if unread[run.invocation_id] > 0:
                nodes = sorted({entry.unique_id for entry in self.entries(run)} - done)
                if not done:
                    nodes = sorted({*nodes, *self.newest_builds, LEDGER})
                done.update(nodes)
                for unique_ids in _batches(nodes, _RECORDS_PER_QUERY * len(done) // total):
                    yield from read(unique_ids)

    def find(self, wanted: Collection[Wanted]) -> dict[Wanted, Entry]:
        """Look back in growing steps, since most answers are recent."""
        found = {
            one: newest
            for one in wanted
            if one.builds_only and (newest := self.newest_builds.get(one.unique_id)) and one.admits(newest)
        }
        pending = [one for one in wanted if one not in found]
        pending = [one for one in pending if not one.builds_only or one.unique_id in self.newest_builds]
        until_ms = max((one.until_ms for one in pending), default=0)
        starts = sorted((run.first_ms for run in self.runs if run.first_ms <= until_ms), reverse=True)
        depth = 2
        while pending and starts:
            found |= self._scan(pending, starts[min(depth, len(starts)) - 1])
            pending = [one for one in pending if one not in found and depth < len(starts)]
            depth *= _WINDOW_GROWTH
        for one in wanted:
            # Once its build is pruned, the reuse that carried it over to a new release is all that is left.
            if (newest := self.newest_builds.get(one.unique_id)) and one._replace(builds_only=False).admits(
                newest
            ):
                found.setdefault(one, newest)
        return found

    def _scan(self, wanted: Iterable[Wanted], since_ms: int) -> dict[Wanted, Entry]:
        by_node = defaultdict(list)
        for one in wanted:
            by_node[one.unique_id].append(one)
        found: dict[Wanted, Entry] = {}
        for unique_ids in _batches(list(by_node)):
            for entry in _decisions(self._store.history(self.scope, since_ms, unique_ids=unique_ids)):
                found |= {one: entry for one in by_node[entry.unique_id] if one.admits(entry)}
        return found


def _decisions(records: Iterable[Record]) -> Iterator[Entry]:
    return (Entry.of(record) for record in records if record.action not in (AMEND, LEDGER))


def _batches(names: Sequence[str], size: int = _IDS_PER_QUERY) -> Iterator[Sequence[str]]:
    size = max(1, min(size, _IDS_PER_QUERY))
    return (names[start : start + size] for start in range(0, len(names), size))
