"""The command line."""

from __future__ import annotations

import argparse
import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

from benchmarks import builds, databricks, large_tables, scale, stores
from benchmarks.environments import PEER, REPOSITORY
from benchmarks.measuring import Options

ROWS = {
    "large-duckdb": large_tables.large_duckdb,
    "large-postgres": large_tables.large_postgres,
    "first-build": builds.first_build,
    "nothing-changed": builds.nothing_changed,
    "fast-path": scale.fast_path,
    "memory": scale.memory,
    "growth": scale.growth,
    "state-duckdb": stores.state_duckdb,
    "state-postgres": stores.state_postgres,
    "databricks": databricks.databricks,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:<17}{row.__doc__}" for name, row in ROWS.items()),
    )
    parser.add_argument("rows", nargs="*", metavar="row", help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median (default: 3)")
    parser.add_argument("--long-repeats", type=int, help="the same for large-*, first-build and databricks")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of models, or rows")
    parser.add_argument(
        "--folder", type=Path, default=REPOSITORY / ".nox/benchmarks", help="for environments and projects"
    )
    given = parser.parse_args()
    if unknown := [name for name in given.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    long_repeats = given.repeats if given.long_repeats is None else given.long_repeats
    if min(given.repeats, long_repeats, given.scale) <= 0:
        parser.error("--repeats, --long-repeats and --scale must be positive")
    options = Options(given.folder.resolve(), given.repeats, long_repeats, given.scale)
    options.folder.mkdir(parents=True, exist_ok=True)
    packages = ", ".join(f"{name} {version(name)}" for name in ("dbt-core", "duckdb", "sqlglot"))
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}")
    print(f"Python {platform.python_version()}, {packages}; the peer is {PEER}")
    print(f"Medians of {options.repeats} ({long_repeats} in long rows), at scale {options.scale:g}")
    for name in given.rows or ROWS:
        print(f"\n{name}: {ROWS[name].__doc__}", flush=True)
        started = time.perf_counter()
        ROWS[name](options)
        print(f"  ({time.perf_counter() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
