"""The time that counts against hodor's limits: not that of waiting for a connection, or for a start."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# As long as Databricks' connector tries to reach a warehouse.
_LONGEST_START_SECONDS = 900
# It sleeps this long between attempts, so one thread can learn of the start that much after another.
_LONGEST_LAG_SECONDS = 60


@dataclass
class _Pause:
    began: float
    ends_by: float
    for_start: bool

    def length(self, now: float) -> float:
        return min(now, self.ends_by) - self.began


class Stopwatch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._excused: dict[threading.Thread, float] = {}
        self._pauses: dict[threading.Thread, _Pause] = {}
        self.has_heard = False

    def read(self, thread: threading.Thread) -> float:
        """A monotonic clock that stands still while the thread is paused."""
        with self._lock:
            now, pause = time.monotonic(), self._pauses.get(thread)
            return now - self._excused.get(thread, 0) - (pause.length(now) if pause else 0)

    @contextmanager
    def paused(self, *, for_start: bool = False) -> Iterator[None]:
        """A pause `for_start` runs out soon after the warehouse has answered anyone."""
        thread, now = threading.current_thread(), time.monotonic()
        with self._lock:
            self._pauses[thread] = _Pause(now, now + _LONGEST_START_SECONDS, for_start)
        try:
            yield
        finally:
            with self._lock:
                length = self._pauses.pop(thread).length(time.monotonic())
                self._excused[thread] = self._excused.get(thread, 0) + length

    def heard(self) -> None:
        """The warehouse has run a statement, so it is up."""
        with self._lock:
            now, self.has_heard = time.monotonic(), True
            for pause in self._pauses.values():
                if pause.for_start:
                    pause.ends_by = min(pause.ends_by, now + min(now - pause.began, _LONGEST_LAG_SECONDS))
