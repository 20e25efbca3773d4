"""Loading the state of 15,000 nodes, from one run's records and from 90 daily runs'."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from statistics import median

import duckdb

from benchmarks import scale
from benchmarks.engine import SCOPE, store_in
from benchmarks.measuring import Options, verdict
from hodor import Record, Store, StoreContext

_RUNS = 90
_DAY_MS = 86_400_000


def state_duckdb(options: Options) -> None:
    """Loading 15,000 nodes from 90 daily runs that each built them all, against one run's, on DuckDB."""
    folder = options.folder / "state"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def execute(sql: str) -> None:
        with duckdb.connect(folder / ".hodor/state.duckdb") as file:
            file.execute(sql)

    _compare("DuckDB", options, lambda: store_in(folder), execute, "main.hodor_state")
    shutil.rmtree(folder)


def state_postgres(options: Options) -> None:
    """The same on a local Postgres server."""
    from hodor_postgres.store import PostgresStore

    server = import_module("tests.support.postgres").Server()
    try:
        database = server.new_database()
        context = StoreContext(
            database=database.name, schema="ops", settings=database.settings(), timeout_seconds=600
        )
        _compare("Postgres", options, lambda: PostgresStore(context), database.sql, "ops.hodor_state")
    finally:
        server.remove()


def _compare(
    name: str, options: Options, open_store: Callable[[], Store], execute: Callable[[str], object], table: str
) -> None:
    since_ms = int(time.time() * 1000) - _RUNS * _DAY_MS
    newest = list(store_in(scale.large_state(options)).latest(SCOPE, since_ms))

    def loading(expected: list[Record]) -> float:
        with closing(open_store()) as store:
            started = time.perf_counter()
            found = list(store.latest(SCOPE, since_ms))
            seconds = time.perf_counter() - started
        if set(found) != set(expected):
            raise SystemExit(f"{name} did not load each node's newest build.")
        return seconds

    oldest = [_moved(record, 1 - _RUNS) for record in newest]
    with closing(open_store()) as store:
        store.append(oldest)
    one = median(loading(oldest) for _ in range(options.repeats))
    later_runs = "".join(
        f"insert into {table} select {_moved_in_sql(day + _RUNS - 1, day)} from first_run;"
        for day in range(2 - _RUNS, 1)
    )
    execute(
        f"begin; create temp table first_run as select * from {table}; {later_runs} commit; analyze {table}"
    )
    latest = [_moved(record, 0) for record in newest]
    many = median(loading(latest) for _ in range(options.repeats))
    print(f"  {len(newest)} records: {one:.2f} s; {_RUNS * len(newest)} records: {many:.2f} s (wall)")
    verdict(f"Loading from {_RUNS} runs against one, {name}", many / one, 3)


def _moved(record: Record, day: int) -> Record:
    """The same build on another day, counted from today."""
    assert record.built_at_ms is not None
    return record._replace(
        record_id=f"{record.record_id[:32]}{day}",
        invocation_id=f"{record.invocation_id[:32]}{day}",
        recorded_at_ms=record.recorded_at_ms + day * _DAY_MS,
        built_at_ms=record.built_at_ms + day * _DAY_MS,
    )


def _moved_in_sql(days_later: int, day: int) -> str:
    ids = {name: f"left({name}, 32) || '{day}'" for name in ("record_id", "invocation_id")}
    times = {name: f"{name} + {days_later * _DAY_MS}" for name in ("recorded_at_ms", "built_at_ms")}
    return ", ".join((ids | times).get(name, name) for name in Record._fields)
