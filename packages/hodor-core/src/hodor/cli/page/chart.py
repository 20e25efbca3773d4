"""The trend's bars, as fractions of the plot. Where runs are many, a bar stands for several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hodor.api.values import Invocation
from hodor.cli.summary import OUTCOMES, Totals
from hodor.cli.terminal import counted, when
from hodor.model.durations import format_duration

_MOST_BARS = 90
_SECONDS_STEPS = (1, 2, 4, 10, 20, 30, 60, 120, 240, 600, 1200, 1800, 3600)


class Segment(NamedTuple):
    state: str
    bottom: float
    height: float


class Bar(NamedTuple):
    title: str
    segments: list[Segment]


class Plot(NamedTuple):
    title: str
    ticks: tuple[str, str, str]
    """From the top down."""
    bars: list[Bar]


def chart(runs: Sequence[tuple[Invocation, Totals]]) -> tuple[Plot, Plot]:
    size = -(-len(runs) // _MOST_BARS)
    groups = [runs[start : start + size] for start in range(0, len(runs), size)]
    shares, times = [], []
    for group in groups:
        sums = Totals.of([totals for _, totals in group])
        label = when(group[0][0].last_ms) + (f", {counted(len(group), 'run')}" if size > 1 else "")
        counts = {outcome: getattr(sums, outcome) for outcome in OUTCOMES}
        told = ", ".join(f"{count} {state.replace('_', ' ')}" for state, count in counts.items() if count)
        shares.append(Bar(f"{label}: {told}", _stacked(counts, sums.nodes or 1)))
        seconds = {
            "build": (sums.seconds_built - sums.seconds_could_save) / len(group),
            "could_reuse": sums.seconds_could_save / len(group),
            "reuse": sums.seconds_saved / len(group),
        }
        needed, could, saved = map(format_duration, seconds.values())
        times.append((f"{label}: {needed} needed, {could} could be saved, {saved} saved", seconds))
    top = _round_top(max(sum(seconds.values()) for _, seconds in times))
    return (
        Plot("Share of nodes in each run", ("100%", "50%", "0"), shares),
        Plot(
            "Build time in each run (savings estimated)",
            (format_duration(top), format_duration(top / 2), "0"),
            [Bar(title, _stacked(seconds, top)) for title, seconds in times],
        ),
    )


def _round_top(seconds: float) -> float:
    return next((step for step in _SECONDS_STEPS if step >= seconds), -(-seconds // 7200) * 7200)


def _stacked(parts: dict[str, int] | dict[str, float], whole: float) -> list[Segment]:
    segments, bottom = [], 0.0
    for state, part in parts.items():
        if part > 0:
            segments.append(Segment(state, bottom, part / whole))
            bottom += part / whole
    return segments
