"""Timing commands in turn, and printing medians and ratios."""

from __future__ import annotations

import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple


@dataclass(frozen=True)
class Options:
    folder: Path
    repeats: int
    long_repeats: int
    scale: float

    def scaled(self, count: int) -> int:
        return max(6, round(count * self.scale))


class Seconds(NamedTuple):
    cpu: float
    wall: float


@dataclass(frozen=True)
class Dbt:
    """One way to run dbt in one project."""

    programs: Path
    project: Path
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def temporary(self) -> Path:
        """Its TMPDIR, where hodor keeps compiled templates."""
        return self.project / "tmp"

    def run(self, command: str, expect: str = "") -> Seconds:
        """Stops the benchmark unless dbt succeeds and prints `expect`."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DBT_", "HODOR_", "PYTHON"))}
        self.temporary.mkdir(exist_ok=True)
        cpu, wall = _children_cpu(), time.perf_counter()
        done = subprocess.run(
            [self.programs / "dbt", command],
            cwd=self.project,
            env={**inherited, "DO_NOT_TRACK": "1", "TMPDIR": str(self.temporary), **self.env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        seconds = Seconds(_children_cpu() - cpu, time.perf_counter() - wall)
        if done.returncode or expect not in done.stdout:
            raise SystemExit(f"{done.stdout[-3000:]}\ndbt {command} in {self.project} should say {expect!r}")
        return seconds


def summary(*, reused: int = 0, built: int = 0) -> str:
    """The line with which hodor and the peer both end."""
    return f"dbt-hodor: {reused} reused, {built} built, 0 fail-open errors"


def in_turn(runs: Mapping[str, Callable[[], Seconds]], repeats: int) -> dict[str, Seconds]:
    """Taking turns spreads the machine's changes of speed over all."""
    rounds = [{name: run() for name, run in runs.items()} for _ in range(repeats)]
    medians = {}
    for name in runs:
        cpu, wall = ([found[name][part] for found in rounds] for part in (0, 1))
        medians[name] = Seconds(median(cpu), median(wall))
        print(f"  {name:<28}CPU {_spread(cpu):<28}wall {_spread(wall)}")
    return medians


def verdict(measure: str, figure: float, target: float, unit: str = "x") -> None:
    outcome = "met" if figure <= target else "MISSED"
    print(f"> {measure}: {figure:.3g} {unit} (target: at most {target:g} {unit}) {outcome}")


def _spread(samples: Iterable[float]) -> str:
    ordered = sorted(samples)
    return f"{median(ordered):.2f} s ({ordered[0]:.2f} to {ordered[-1]:.2f})"


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
