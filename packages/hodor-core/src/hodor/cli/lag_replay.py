"""When the lags of shadow runs would have run out.

Shadow mode builds every node, which starts its lag again. With hodor on, only a needed build would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from hodor.api.values import Invocation
from hodor.cli.entries import Entry
from hodor.model.causes import Reason


class _Skip(NamedTuple):
    """A build that shadow mode called needless."""

    seconds: float
    is_due: bool
    """It would have been built for data that it had held back."""
    holds_rows: bool


class _Node:
    __slots__ = ("built_ms", "due_ms", "needed_ms", "parents")

    def __init__(self) -> None:
        self.built_ms: int | None = None
        self.needed_ms: int | None = None
        """Its last build that hodor would have made too."""
        self.due_ms: int | None = None
        self.parents: tuple[str, ...] = ()


class LagReplay:
    def __init__(self) -> None:
        self._nodes: dict[str, _Node] = defaultdict(_Node)
        self._skips: dict[str, dict[str, _Skip]] = defaultdict(dict)

    def add(self, entry: Entry) -> None:
        """Each node's entries must come oldest first."""
        node, started_ms = self._nodes[entry.unique_id], entry.record.built_at_ms
        if not entry.is_build or started_ms is None:
            return
        node.parents, is_needed = entry.notes.parents, entry.outcome != "could_reuse"
        if not is_needed:
            if node.due_ms is None and entry.notes.due_ms is not None:
                node.due_ms = entry.notes.due_ms - (node.built_ms or 0) + (node.needed_ms or 0)
            is_needed = node.due_ms is not None and started_ms >= node.due_ms
            # A lag holds back whatever else arrives, so nothing above such a node can wake it.
            is_held = not is_needed and entry.record.reason == Reason.WITHIN_LAG_TOLERANCE
            if not is_held or entry.kind.is_check:
                seconds = entry.seconds * (entry.notes.verdict != "differs")
                self._skips[entry.record.invocation_id][entry.unique_id] = _Skip(
                    seconds, is_needed, entry.kind.holds_rows
                )
        if is_needed:
            node.due_ms = None
        if is_needed or node.needed_ms is None:
            node.needed_ms = started_ms
        node.built_ms = started_ms

    def not_saved(self, runs: Sequence[Invocation]) -> dict[str, float]:
        """By run, the seconds of the nodes that were due, and of those below them, whose lags are unknown."""
        try:
            order = list(TopologicalSorter({k: it.parents for k, it in self._nodes.items()}).static_order())
        except CycleError:
            # Parents are those of different runs.
            order = list(self._nodes)
        seconds: dict[str, float] = defaultdict(float)
        for run in runs:
            skips, woken = self._skips.get(run.invocation_id, {}), set[str]()
            for name in order if any(skip.is_due for skip in skips.values()) else ():
                if (skip := skips.get(name)) and (
                    skip.is_due or not woken.isdisjoint(self._nodes[name].parents)
                ):
                    woken.add(name)
                    seconds[run.invocation_id] += skip.seconds * skip.holds_rows
        return seconds
