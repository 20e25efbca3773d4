"""Background threads for plugin calls, so that one that hangs cannot hang dbt.

The standard library's pool would not do: the interpreter waits for its threads at exit.
"""

from __future__ import annotations

import contextvars
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from hodor.values import HodorError

T = TypeVar("T")
_POLL_SECONDS = 0.2
_HUNG_CALLS_TOLERATED = 1


class Pending(Generic[T]):
    """A result that a worker will deliver."""

    __slots__ = ("_gate", "done", "error", "started", "value")
    value: T

    def __init__(self) -> None:
        self.started: float | None = None
        self.done = False
        self.error: BaseException | None = None
        # A lock is a twentieth the size of an Event, and there is one of these for each relation.
        self._gate = threading.Lock()
        self._gate.acquire()

    def deliver(self, value: T) -> None:
        self.value, self.done = value, True
        self._gate.release()

    def fail(self, error: BaseException) -> None:
        self.error, self.done = error, True
        self._gate.release()

    def wait(self, seconds: float) -> bool:
        if not self.done and self._gate.acquire(timeout=seconds):
            self._gate.release()
        return self.done


class Workers:
    def __init__(self, name: str, size: int, timeout_seconds: float, on_exit: Callable[[], None]) -> None:
        self._name, self._size, self._timeout, self._on_exit = name, size, timeout_seconds, on_exit
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Pending[Any]] | None] = queue.SimpleQueue()
        self._context = contextvars.copy_context()
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._running: set[Pending[Any]] = set()
        self._unfinished = 0
        self._closed = False

    def submit(self, call: Callable[[], T]) -> Pending[T]:
        pending: Pending[T] = Pending()
        with self._lock:
            self._unfinished += 1
            self._calls.put((call, pending))
            if len(self._threads) < min(self._size, self._unfinished) and not self._closed:
                name = f"hodor-{self._name}-{len(self._threads)}"
                thread = threading.Thread(
                    target=self._context.copy().run, args=[self._work], name=name, daemon=True
                )
                self._threads.append(thread)
                thread.start()
        return pending

    def call(self, call: Callable[[], T]) -> T:
        return self.result(self.submit(call))

    def result(self, pending: Pending[T]) -> T:
        """Wait for as long as the timeout allows, counted from when the work began."""
        while not pending.done:
            if self._closed or self._overdue(pending) or self._is_stuck():
                raise HodorError(f"no answer within {self._timeout:g} s (hodor_timeout_seconds)")
            pending.wait(_POLL_SECONDS)
        if pending.error is not None:
            raise pending.error
        return pending.value

    def close(self, seconds: float) -> bool:
        """Drop the calls that have not begun. False if some are still running after this long."""
        self._closed = True
        deadline = time.monotonic() + seconds
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in self._threads)

    def _overdue(self, pending: Pending[Any]) -> bool:
        return pending.started is not None and time.monotonic() - pending.started > self._timeout

    def _is_stuck(self) -> bool:
        with self._lock:
            hung = sum(map(self._overdue, self._running))
        return hung > min(_HUNG_CALLS_TOLERATED, self._size - 1)

    def _work(self) -> None:
        while (item := self._calls.get()) and not self._closed:
            call, pending = item
            with self._lock:
                pending.started = time.monotonic()
                self._running.add(pending)
            try:
                value, error = call(), None
            except Exception as raised:
                value, error = None, raised
            except BaseException as raised:
                # A plugin's sys.exit() must not reach dbt's thread as one.
                value, error = None, RuntimeError(repr(raised))
            with self._lock:
                self._running.discard(pending)
                self._unfinished -= 1
            pending.fail(error) if error else pending.deliver(value)
            del item, call, pending, value
        self._on_exit()
