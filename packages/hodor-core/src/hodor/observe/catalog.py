"""What is in the warehouse: each thing read once, in batches, until this run may have changed it."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from hodor.api.protocols import Busy, BusyError, Probe, SupportsFiles, SupportsFunctions
from hodor.api.values import Function, Relation, RelationState, Unknown, View
from hodor.calls.errors import describe
from hodor.calls.workers import NoAnswer, Pending, Workers

K = TypeVar("K")
V = TypeVar("V")
_NAMES_PER_CALL = 1000


class _Lookup(Generic[K, V]):
    """A cache whose misses, from whichever thread, are gathered into batches."""

    def __init__(
        self,
        kind: str,
        read: Callable[[Sequence[K]], Mapping[K, V]],
        batch_size: int,
        workers: Workers,
        unknown: Callable[[Exception | None], V],
    ) -> None:
        self._read, self._batch_size, self._workers, self._unknown = read, batch_size, workers, unknown
        self._kind = kind
        self._lock = threading.Lock()
        self._too_slow: set[K] = set()
        self._entries: dict[K, Pending[V]] = {}
        self._queue: deque[tuple[K, Pending[V]]] = deque()
        self._unclaimed = 0
        self._batches_submitted = 0

    def request(self, keys: Iterable[K], *, urgent: bool) -> dict[K, Pending[V]]:
        entries = {}
        with self._lock:
            for key in keys:
                entry = self._entries.get(key)
                if entry is None:
                    entry = self._entries[key] = Pending()
                    self._unclaimed += 1
                    self._queue.append((key, entry))
                if urgent and entry.started is None:
                    self._queue.appendleft((key, entry))
                entries[key] = entry
            while self._batches_submitted * self._batch_size < self._unclaimed:
                self._batches_submitted += 1
                self._submit({})
        return entries

    def get(self, keys: Collection[K]) -> dict[K, V]:
        found = {}
        for key in keys:
            entry = self._entries.get(key)
            if entry is None or not entry.done:
                return {key: self._wait(entry) for key, entry in self.request(keys, urgent=True).items()}
            found[key] = entry.value
        return found

    def forget(self, keys: Iterable[K] | None = None) -> None:
        # A read in flight still answers those who asked before; later askers get a new one.
        with self._lock:
            # What was too slow would only cost another timeout, unless it is known to have changed.
            for key in self._entries.keys() - self._too_slow if keys is None else keys:
                self._too_slow.discard(key)
                entry = self._entries.get(key)
                if entry is not None and entry.started is not None:
                    del self._entries[key]

    def started(self, key: K) -> float:
        entry = self._entries.get(key)
        return float("inf") if entry is None or entry.started is None else entry.started

    def _wait(self, entry: Pending[V]) -> V:
        try:
            return self._workers.result(entry, self._kind)
        except Exception as error:
            return self._unknown(error)

    def _submit(self, batch: dict[K, Pending[V]]) -> None:
        """An empty batch is filled when its turn comes, with what is most urgent then."""

        is_filled = bool(batch)

        def fill() -> None:
            nonlocal is_filled
            if not is_filled:
                is_filled = True
                self._fill(batch)

        def read() -> dict[K, V]:
            fill()
            return dict(self._read(list(batch))) if batch else {}

        def deliver(call: Pending[dict[K, V]]) -> None:
            # A call that was given up before it began must still answer its share of the queue.
            fill()
            self._deliver(batch, call)

        self._workers.submit(read, self._kind, deliver)

    def _fill(self, batch: dict[K, Pending[V]]) -> None:
        with self._lock:
            self._batches_submitted -= 1
            while self._queue and len(batch) < self._batch_size:
                key, entry = self._queue.popleft()
                if entry.started is None:
                    entry.started = time.monotonic()
                    batch[key] = entry
            self._unclaimed -= len(batch)

    def _deliver(self, batch: dict[K, Pending[V]], call: Pending[dict[K, V]]) -> None:
        failure = call.error if isinstance(call.error, Exception) else None
        timed_out = isinstance(failure, (NoAnswer, TimeoutError))
        if timed_out and len(batch) == self._batch_size > 1:
            # The batches still waiting would be too slow as well.
            with self._lock:
                self._batch_size = len(batch) // 2
            self.request((), urgent=False)
        for key, entry in batch.items():
            if timed_out and len(batch) > 1:
                # One by one, since each round of halving would cost a whole timeout.
                self._submit({key: entry})
                continue
            value = call.value[key] if not failure and key in call.value else self._unknown(failure)
            with self._lock:
                if self._entries.get(key) is entry:
                    if timed_out:
                        self._too_slow.add(key)
                    elif isinstance(value, Busy) or isinstance(failure, BusyError):
                        del self._entries[key]
            entry.deliver(value)


class Catalog:
    def __init__(self, probe: Probe, workers: Workers, on_error: Callable[[str], None]) -> None:
        self.probe, self._workers, self._on_error = probe, workers, on_error
        self._relations = _Lookup(
            "relations", probe.inspect, max(1, probe.batch_size), workers, self._unknown_relation
        )
        self.knows_functions = isinstance(probe, SupportsFunctions)
        self._functions: _Lookup[str, Function | None] = _Lookup(
            "functions",
            probe.functions if isinstance(probe, SupportsFunctions) else _nothing,
            _NAMES_PER_CALL,
            workers,
            self._failed,
        )
        self._files: _Lookup[str, str | None] = _Lookup(
            "files", probe.files if isinstance(probe, SupportsFiles) else _nothing, 1, workers, self._failed
        )
        self._queries: dict[str, Pending[Any]] = {}
        self._lock = threading.Lock()
        self.last_write = 0.0
        """When this run last changed anything, on the monotonic clock."""

    def prefetch(self, relations: Iterable[Relation] = (), functions: Iterable[str] = ()) -> None:
        self._functions.request(functions, urgent=False)
        self._relations.request(relations, urgent=False)

    def relations(
        self, relations: Collection[Relation], *, live_views: bool
    ) -> dict[Relation, RelationState]:
        states = self._relations.get(relations)
        if live_views and self.last_write:
            views = [relation for relation, state in states.items() if isinstance(state, View)]
            states.update(self.since_last_write(views))
        return states

    def since_last_write(self, relations: Collection[Relation]) -> dict[Relation, RelationState]:
        self._relations.forget([r for r in relations if self._relations.started(r) <= self.last_write])
        return self._relations.get(relations)

    def functions(self, names: Collection[str]) -> dict[str, Function | None]:
        return self._functions.get(names)

    def files(self, patterns: Collection[str]) -> dict[str, str | None]:
        return self._files.get(patterns)

    def once(self, key: str, query: Callable[[], V]) -> V:
        """The answer to a query about something outside the project."""
        with self._lock:
            if key not in self._queries:
                self._queries[key] = self._workers.submit(query, "query")
            pending: Pending[V] = self._queries[key]
        try:
            return self._workers.result(pending, "query")
        except BusyError:
            with self._lock:
                if self._queries.get(key) is pending:
                    del self._queries[key]
            raise

    def built(self, relation: Relation) -> None:
        self._relations.forget([relation])
        self.last_write = time.monotonic()

    def written(self, relations: Iterable[Relation] | None) -> None:
        """Something other than a plain build wrote these relations, or with None, anything at all."""
        self._relations.forget(relations)
        with self._lock:
            self._queries.clear()
        if relations is None:
            self._functions.forget()
            self._files.forget()
        self.last_write = time.monotonic()

    def _unknown_relation(self, error: Exception | None) -> RelationState:
        self._failed(error)
        if isinstance(error, BusyError):
            return Busy(f"it could not be read: {error}")
        if isinstance(error, NoAnswer):
            return Unknown(f"it could not be read within {error.seconds:g} s")
        if isinstance(error, TimeoutError):
            return Unknown("it could not be read in time")
        return Unknown(
            "it could not be read, as the probe failed" if error else "the probe gave no answer for it"
        )

    def _failed(self, error: Exception | None) -> None:
        if error and not isinstance(error, BusyError):
            self._on_error(f"Could not read the warehouse, so the nodes concerned build: {describe(error)}")


def _nothing(keys: Sequence[str]) -> dict[str, Any]:
    return {}
