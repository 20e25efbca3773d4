"""hodor against plain dbt on one large table, with the server's work counted."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import duckdb
import yaml

from benchmarks.environments import environment
from benchmarks.measuring import Dbt, Options, Seconds, summary, verdict

_TARGETS = {"first build": 1.25, "nothing changed": 0.6, "one new row": 1.25, "shadow": 1.3}
_READINGS = (
    "select n::bigint as id, (n % 40000)::int as meter, (n % 8191 / 3.0)::numeric(12, 2) as kwh,"
    " timestamp '2025-01-01' + n * interval '2 seconds' as read_at, md5(n::text) as receipt"
    " from generate_series({}, {}) as numbers(n)"
)
_FILES: dict[str, object] = {
    "dbt_project.yml": {"name": "grid", "profile": "grid", "models": {"+state": {"lag_tolerance": "0s"}}},
    "models/properties.yml": {
        "sources": [{"name": "raw", "tables": [{"name": "readings"}]}],
        "models": [{"name": "readings", "columns": [{"name": "id", "data_tests": ["unique", "not_null"]}]}],
    },
    "models/landed.sql": "select * from {{ source('raw', 'readings') }}",
    "models/readings.sql": "{{ config(materialized='incremental') }} select * from {{ ref('landed') }}"
    " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
    "models/usage.sql": "{{ config(materialized='table') }}"
    " select meter, count(*) as n, sum(kwh) as kwh from {{ ref('readings') }} group by meter",
}
_NODES = 5


class _Warehouse(NamedTuple):
    target: dict[str, Any]
    execute: Callable[[str], object]
    server_seconds: Callable[[], float] = float


_Opener = Callable[[Path, ExitStack], _Warehouse]


def large_duckdb(options: Options) -> None:
    """Four kinds of run on a table of 3 and of 30 million rows, against plain dbt, on DuckDB."""
    small, large = _compare(options, "duckdb", _duckdb, 30_000_000)
    verdict("Nothing changed at ten times the rows, wall", large.wall / small.wall, 1.5)


def large_postgres(options: Options) -> None:
    """The same with 500,000 and 5 million rows on a local Postgres server, whose CPU time counts."""
    _compare(options, "postgres", _postgres, 5_000_000)


def _compare(options: Options, adapter: str, open_: _Opener, most_rows: int) -> list[Seconds]:
    """Returns hodor's time with nothing changed, at each size."""
    unchanged = []
    for rows in (options.scaled(most_rows // 10), options.scaled(most_rows)):
        rounds = [
            [_four_runs(options, adapter, open_, rows, mode) for mode in ("off", "on")]
            for _ in range(options.long_repeats)
        ]
        print(f"  {rows:,} rows")
        for run, target in _TARGETS.items():
            plain, ours = (
                Seconds(*map(median, zip(*(both[side][run] for both in rounds), strict=True)))
                for side in (0, 1)
            )
            print(
                f"  {run:<18}CPU {plain.cpu:.1f} s plain, {ours.cpu:.1f} s with hodor;"
                f" wall {plain.wall:.1f} s, {ours.wall:.1f} s"
            )
            if rows == options.scaled(most_rows):
                verdict(f"{run.capitalize()} against plain dbt, CPU", ours.cpu / plain.cpu, target)
            unchanged += [ours] * (run == "nothing changed")
    return unchanged


def _four_runs(options: Options, adapter: str, open_: _Opener, rows: int, mode: str) -> dict[str, Seconds]:
    project = options.folder / "large-table"
    shutil.rmtree(project, ignore_errors=True)
    (project / "models").mkdir(parents=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, project)
        warehouse = open_(project, stack)
        profile = {"target": "prod", "outputs": {"prod": warehouse.target | {"schema": "main", "threads": 4}}}
        for name, content in (_FILES | {"profiles.yml": {"grid": profile}}).items():
            (project / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))

        def dbt(command: str, mode: str, expect: str = "") -> Seconds:
            before = warehouse.server_seconds()
            seconds = Dbt(
                environment(options.folder, adapter, peer=False), project, {"HODOR_MODE": mode}
            ).run(command, expect * (mode != "off"))
            return seconds._replace(cpu=seconds.cpu + warehouse.server_seconds() - before)

        warehouse.execute(f"create schema raw; create table raw.readings as {_READINGS.format(1, rows)}")
        warehouse.execute("vacuum analyze raw.readings")
        dbt("parse", "off")
        found = {"first build": dbt("build", mode, summary(built=_NODES))}
        warehouse.execute("vacuum analyze main.readings")
        # An incremental model's second build runs other SQL.
        dbt("build", mode)
        found["nothing changed"] = dbt("build", mode, summary(reused=_NODES))
        warehouse.execute(f"insert into raw.readings {_READINGS.format(rows + 1, rows + 1)}")
        found["one new row"] = dbt("build", mode, summary(reused=1, built=_NODES - 1))
        found["shadow"] = dbt("build", "shadow" if mode == "on" else mode, f"{_NODES} could be reused")
        return found


def _duckdb(project: Path, stack: ExitStack) -> _Warehouse:
    def execute(sql: str) -> None:
        with duckdb.connect(project / "grid.duckdb") as file:
            file.execute(sql)

    return _Warehouse({"type": "duckdb", "path": "grid.duckdb"}, execute)


def _postgres(project: Path, stack: ExitStack) -> _Warehouse:
    server = import_module("tests.support.postgres").Server()
    stack.callback(server.remove)
    database = server.new_database()
    database.sql("alter system set autovacuum = off")
    server.restart()

    def server_seconds() -> float:
        """Of its backends, which count once they have ended."""
        time.sleep(0.5)
        ticks = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    return _Warehouse(database.target(hodor_schema="ops"), database.sql, server_seconds)
