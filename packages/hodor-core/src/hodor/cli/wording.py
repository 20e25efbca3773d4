"""The report's phrases that the text and the page share."""

from __future__ import annotations

from hodor.cli.summary import Stale
from hodor.cli.terminal import when
from hodor.model.causes import Reason
from hodor.model.durations import format_duration


def share(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(round(100 * part / whole), 1), 99)}%"


def due(stale: Stale, now_ms: int) -> str:
    if stale.due_at_ms is None:
        waits = stale.reason == Reason.WAITING_FOR_ALL_UPSTREAMS
        return "once every upstream has new data" if waits else "once its lag runs out"
    if stale.due_at_ms <= now_ms:
        return f"now (since {when(stale.due_at_ms)})"
    left_ms = min(stale.due_at_ms - now_ms, 2**63)
    return f"in {format_duration(left_ms // 1000)} ({when(stale.due_at_ms)})"


def behind(stale: Stale) -> str:
    more = len(stale.changed) - 3
    return ", ".join(stale.changed[:3]) + f" and {more} more" * (more > 0) or "its inputs"
