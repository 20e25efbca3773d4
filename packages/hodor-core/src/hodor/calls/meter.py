"""How long plugin calls took."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Meter:
    def __init__(self, clock: Callable[[threading.Thread], float]) -> None:
        self._clock, self._seconds = clock, 0.0
        self._lock = threading.Lock()

    def timed(self, call: Callable[[], T]) -> T:
        thread = threading.current_thread()
        began = self._clock(thread)
        try:
            return call()
        finally:
            seconds = self._clock(thread) - began
            with self._lock:
                self._seconds += seconds

    def take(self) -> float:
        """The seconds since the last time, summed over threads."""
        with self._lock:
            taken = max(0, round(self._seconds, 3))
            self._seconds -= taken
            return taken
