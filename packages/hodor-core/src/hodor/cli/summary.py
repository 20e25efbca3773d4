"""A window of runs, added up. It keeps a few values per run and per node, never the records."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from hodor.api.values import Invocation
from hodor.cli.entries import Entry
from hodor.cli.fixes import fix_for
from hodor.cli.lag_replay import LagReplay
from hodor.cli.terminal import when
from hodor.model.causes import HELD_BACK, Reason
from hodor.model.durations import format_duration

# These say nothing about whether a node can be reused.
_EXCUSED = (Reason.NO_HISTORY, Reason.FULL_REFRESH)
# These are bound to recur, so twice is a habit. Others take three times.
_LASTING = (Reason.UNSUPPORTED, Reason.UNKNOWN_UPSTREAM, Reason.VOLATILE_SQL, Reason.SHADOW_MISMATCH)
_EDITS = (Reason.CODE_CHANGED, Reason.CONFIG_CHANGED)
_HELD_BACK = {reason.value for reason in HELD_BACK}
OUTCOMES = ("reuse", "could_reuse", "clone", "build")


@dataclass(slots=True)
class Totals:
    reuse: int = 0
    could_reuse: int = 0
    clone: int = 0
    build: int = 0
    seconds_built: float = 0
    seconds_saved: float = 0
    seconds_could_save: float = 0
    checked: int = 0
    wrong: int = 0
    seconds_looking: float = 0
    seconds_saved_net: float = 0
    """Less the looking of runs in mode `on`."""
    seconds_could_save_net: float = 0
    """Less that of runs in shadow."""

    @classmethod
    def of(cls, parts: Sequence[Totals]) -> Totals:
        return cls(*(round(sum(getattr(part, f.name) for part in parts), 3) for f in fields(cls)))

    @property
    def nodes(self) -> int:
        return self.reuse + self.could_reuse + self.clone + self.build

    def add(self, entry: Entry) -> None:
        self.seconds_looking += entry.looked
        if entry.record.mode == "shadow":
            self.seconds_could_save_net -= entry.looked
        else:
            self.seconds_saved_net -= entry.looked
        if entry.is_ledger:
            return
        outcome, verdict = entry.outcome, entry.notes.verdict
        setattr(self, outcome, getattr(self, outcome) + 1)
        if outcome in ("reuse", "clone"):
            self.seconds_saved += entry.seconds
            self.seconds_saved_net += entry.seconds
        else:
            self.seconds_built += entry.seconds
        if outcome == "could_reuse" and verdict != "differs":
            self.could_save(entry.seconds)
        self.checked += bool(verdict)
        self.wrong += verdict == "differs"

    def could_save(self, seconds: float) -> None:
        self.seconds_could_save += seconds
        self.seconds_could_save_net += seconds


class AlwaysBuilt(NamedTuple):
    unique_id: str
    builds: int
    seconds: float
    reason: str
    cause: str
    blame: tuple[str, ...]
    fix: str


class Stale(NamedTuple):
    unique_id: str
    reason: str
    changed: tuple[str, ...]
    due_at_ms: int | None

    def due(self, now_ms: int) -> str:
        if self.due_at_ms is None:
            waits = self.reason == Reason.WAITING_FOR_ALL_UPSTREAMS
            return "once every upstream has new data" if waits else "once its lag runs out"
        if self.due_at_ms <= now_ms:
            return f"now (since {when(self.due_at_ms)})"
        left_ms = min(self.due_at_ms - now_ms, 2**63)
        return f"in {format_duration(left_ms // 1000)} ({when(self.due_at_ms)})"

    def behind(self) -> str:
        more = len(self.changed) - 3
        return ", ".join(self.changed[:3]) + f" and {more} more" * (more > 0) or "its inputs"


class Wrong(NamedTuple):
    unique_id: str
    invocation_id: str
    recorded_at_ms: int


@dataclass(slots=True)
class _Streak:
    """A node's builds in a row."""

    builds: int = 0
    seconds: float = 0
    reasons: dict[str, tuple[int, Entry]] = field(default_factory=dict)
    """How often each reason came up, and its latest build."""

    def add(self, entry: Entry) -> None:
        reason = entry.record.reason
        self.builds, self.seconds = self.builds + 1, self.seconds + entry.seconds
        if reason in _EDITS:
            # The edit may have been the fix.
            self.reasons = {old: seen for old, seen in self.reasons.items() if old not in _LASTING}
        self.reasons[reason] = (self.reasons[reason][0] + 1 if reason in self.reasons else 1, entry)

    def typical(self) -> Entry | None:
        """The build that shows why it always builds, or None if the streak may be chance."""
        # New data hides a lasting reason, which would have caused the build anyway.
        lasting = [seen for reason, seen in self.reasons.items() if reason in _LASTING and seen[0] >= 2]
        usual = lasting or [seen for seen in self.reasons.values() if seen[0] >= 3]
        return max(usual, key=lambda seen: (seen[0], seen[1].at_ms))[1] if usual else None


class Summary(NamedTuple):
    runs: list[tuple[Invocation, Totals]]
    """Oldest first."""
    totals: Totals
    always_built: list[AlwaysBuilt]
    stale: list[Stale]
    wrong: list[Wrong]


def summarize(runs: Sequence[Invocation], entries: Iterable[Entry]) -> Summary:
    """Each node's entries must come oldest first."""
    by_run = {run.invocation_id: Totals() for run in runs}
    streaks: dict[str, _Streak] = {}
    stale: dict[str, Stale] = {}
    wrong: dict[str, Wrong] = {}
    lag_replay = LagReplay()
    for entry in entries:
        record, unique_id = entry.record, entry.unique_id
        by_run[record.invocation_id].add(entry)
        if entry.is_ledger:
            continue
        lag_replay.add(entry)
        if entry.notes.verdict == "differs":
            wrong[unique_id] = Wrong(unique_id, record.invocation_id, entry.at_ms)
        if entry.lags or (entry.outcome == "reuse" and record.reason in _HELD_BACK):
            stale[unique_id] = Stale(unique_id, record.reason, entry.notes.blame, entry.notes.due_ms)
        elif entry.is_build or entry.outcome == "reuse":
            stale.pop(unique_id, None)
        if entry.outcome != "build":
            streaks.pop(unique_id, None)
        elif entry.is_build and record.reason not in _EXCUSED:
            streaks.setdefault(unique_id, _Streak()).add(entry)
    for invocation_id, seconds in lag_replay.not_saved(runs).items():
        by_run[invocation_id].could_save(-seconds)
    return Summary(
        runs=[(run, Totals.of([by_run[run.invocation_id]])) for run in sorted(runs, key=lambda r: r.last_ms)],
        totals=Totals.of(list(by_run.values())),
        always_built=_ranked(streaks),
        stale=sorted(stale.values(), key=lambda one: (one.due_at_ms is None, one.due_at_ms, one.unique_id)),
        wrong=sorted(wrong.values()),
    )


def _ranked(streaks: dict[str, _Streak]) -> list[AlwaysBuilt]:
    typical = {name: entry for name, streak in streaks.items() if (entry := streak.typical())}
    found = [
        AlwaysBuilt(
            name,
            streaks[name].builds,
            round(streaks[name].seconds, 3),
            entry.record.reason,
            entry.notes.cause,
            entry.notes.blame,
            fix_for(entry, typical),
        )
        for name, entry in typical.items()
    ]
    return sorted(found, key=lambda one: (-one.seconds, one.unique_id))
