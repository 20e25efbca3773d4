"""Asking a plugin about many keys, in few calls."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from hodor.api.protocols import Busy, BusyError
from hodor.calls.workers import NoAnswer, Pending, Workers

K = TypeVar("K")
V = TypeVar("V")


class Lookup(Generic[K, V]):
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
