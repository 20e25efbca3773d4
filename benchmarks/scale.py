"""The engine on projects too large to build here. dbt does not run: see engine.py."""

from __future__ import annotations

import multiprocessing
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median

import duckdb

from benchmarks import projects
from benchmarks.measuring import Options, verdict

LARGE = 15_000
_ROWS = 10
Figures = dict[str, float]


def fast_path(options: Options) -> None:
    """Hashing and deciding 15,000 unchanged models, against analysing them. The engine, without dbt."""
    first, unchanged = _first_run(options), _unchanged_runs(options)
    print(
        f"  {unchanged['nodes']:.0f} models: analysing {first['analysing']:.1f} s; unchanged, hashing and"
        f" deciding {unchanged['deciding']:.2f} s, of which hashing the SQL {unchanged['hashing']:.2f} s"
    )
    print(f"  with loading the records and writing new ones: {unchanged['all']:.2f} s")
    verdict("Fast path against analysis", 100 * unchanged["deciding"] / first["analysing"], 1, "%")
    verdict("Hashing", unchanged["hashing"], 0.2, "s")


def memory(options: Options) -> None:
    """The rise in peak memory from importing hodor and running 15,000 models. The engine, without dbt."""
    verdict("Memory, first run", _first_run(options)["megabytes"], 150, "MB")
    verdict("Memory, nothing changed", _unchanged_runs(options)["megabytes"], 150, "MB")


def growth(options: Options) -> None:
    """Time and memory a node at 3,000 models against 300. The engine and the DuckDB probe, without dbt."""
    per_node = []
    for models in (options.scaled(300), options.scaled(3000)):
        folder = _empty(options.folder / "growth")
        _create_tables(folder, models)
        runs = {
            "first run": _medians(1, folder, models, "build"),
            "nothing changed": _medians(options.repeats, folder, models, "reuse"),
        }
        figures: Figures = {}
        for name, found in runs.items():
            milliseconds, kilobytes = (1e3 * found[key] / found["nodes"] for key in ("all", "megabytes"))
            print(f"  {models} models, {name}: {milliseconds:.2f} ms of CPU and {kilobytes:.1f} kB a node")
            figures |= {f"CPU a node, {name}": milliseconds, f"Memory a node, {name}": kilobytes}
        per_node.append(figures)
    print(f"  memory at {models} models, first run: {runs['first run']['megabytes']:.0f} MB")
    verdict(f"Memory at {models} models, nothing changed", runs["nothing changed"]["megabytes"], 200, "MB")
    small, large = per_node
    for name in small:
        verdict(name, large[name] / small[name], 1.2)


def large_state(options: Options) -> Path:
    """A project folder whose store holds a build of each of 15,000 models."""
    _first_run(options)
    return options.folder / "large"


@cache
def _first_run(options: Options) -> Figures:
    return _medians(1, _empty(options.folder / "large"), options.scaled(LARGE), "build")


@cache
def _unchanged_runs(options: Options) -> Figures:
    return _medians(options.repeats, large_state(options), options.scaled(LARGE), "reuse")


def _medians(repeats: int, folder: Path, models: int, expect: str) -> Figures:
    runs = []
    for _ in range(repeats):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            runs.append(process.submit(_measure, folder, models, expect).result())
    return {key: median(run[key] for run in runs) for key in runs[0]}


def _measure(folder: Path, models: int, expect: str) -> Figures:
    """Runs in a new process. DuckDB, like dbt's adapter, is there before hodor."""
    warehouse = folder / "warehouse.duckdb"
    with duckdb.connect(warehouse if warehouse.exists() else ":memory:") as connection:
        connection.execute("select count(*) from duckdb_tables()").fetchall()
        before = _megabytes("VmRSS")
        from benchmarks.engine import run_engine

        figures = run_engine(folder, models, expect, connection if warehouse.exists() else None)
        return figures | {"megabytes": _megabytes("VmHWM") - before}


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _create_tables(folder: Path, models: int) -> None:
    projects.reset_duckdb(folder, models, _ROWS)
    with duckdb.connect(folder / "warehouse.duckdb") as warehouse:
        first, *others = projects.models_of(models)
        warehouse.execute(f"begin; create table {first.name} as {first.compiled('warehouse')}")
        for model in others:
            warehouse.execute(f"create table {model.name} as from {first.name}")
        warehouse.execute("commit")


def _empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
