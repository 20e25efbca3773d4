"""Whose turn it is among shadow mode's costly checks."""

from __future__ import annotations

import threading
from collections.abc import Collection

from hodor.model.ledger import SMALL_SECONDS, Turns

SHARE_OF_BUILD_TIME = 0.1


class TurnKeeper:
    """Builds earn credit and checks spend it. A check that costs more than one run earns is saved up for."""

    def __init__(self, before: Turns, selected: Collection[str]) -> None:
        self._credit, self._waiting = before.credit_seconds, dict(before.waiting)
        self._selected = selected
        self._earned = 0.0
        self._lock = threading.Lock()

    def earn(self, build_seconds: float) -> None:
        with self._lock:
            self._earned += build_seconds * SHARE_OF_BUILD_TIME
            self._credit += build_seconds * SHARE_OF_BUILD_TIME

    def take_turn(self, unique_id: str, seconds: float) -> bool:
        """Pays the estimate if so. Otherwise the node has a place in the queue."""
        if seconds <= SMALL_SECONDS:
            self.leave(unique_id)
            return True
        with self._lock:
            self._waiting[unique_id] = seconds
            ahead = list(self._waiting)[: list(self._waiting).index(unique_id)]
            if self._credit - sum(self._waiting[name] for name in ahead if name in self._selected) < seconds:
                return False
            del self._waiting[unique_id]
            self._credit -= seconds
            return True

    def leave(self, unique_id: str) -> None:
        """The node needs no check, so nothing is held for it."""
        with self._lock:
            self._waiting.pop(unique_id, None)

    def correct(self, seconds: float) -> None:
        """A check took so much longer than its estimate."""
        with self._lock:
            self._credit -= seconds

    def to_hand_on(self, existing: Collection[str]) -> Turns:
        waiting = tuple((name, seconds) for name, seconds in self._waiting.items() if name in existing)
        # Credit is saved for those that wait, never for a later spree.
        most = self._earned + max(seconds for _, seconds in waiting) if waiting else 0
        return Turns(min(self._credit, most), waiting)

    @property
    def waiting(self) -> list[str]:
        return list(self._waiting)
