"""A hodor plugin that wraps the DuckDB store and probe, and goes wrong as `FAULTS` says.

`FAULTS` holds pairs such as `store.append:raise probe.inspect:hang`.
"""

import os
import sys
import threading

import hodor_duckdb
from hodor import hookimpl
from hodor_duckdb.probe import DuckDBProbe
from hodor_duckdb.store import DuckDBStore

FAULTS = dict(pair.split(":") for pair in os.environ.get("FAULTS", "").split())


def attempt(place, call=lambda: None):
    match FAULTS.get(place):
        case "raise":
            raise RuntimeError(f"{place} broke")
        case "exit":
            sys.exit(f"{place} gave up")
        case "hang":
            threading.Event().wait()
        case "junk":
            return 42
    return call()


def failing(base, prefix, *names):
    def method(name):
        return lambda self, *args, **kwargs: attempt(
            f"{prefix}.{name}", lambda: getattr(base, name)(self, *args, **kwargs)
        )

    return type(base.__name__, (base,), {name: method(name) for name in names})


Store = failing(DuckDBStore, "store", "latest", "elsewhere", "append", "close")


class Probe(failing(DuckDBProbe, "probe", "environment", "inspect", "functions", "clone")):
    batch_size = 1 if "table" in FAULTS else DuckDBProbe.batch_size

    def inspect(self, relations):
        if any(relation.name == "a" for relation in relations):
            attempt("table")
        if "connection" in FAULTS:
            _leave_a_closed_connection()
        return super().inspect(relations)


def _leave_a_closed_connection():
    """As one of dbt's threads does, for the next thread that gets its id."""
    from dbt.adapters.factory import get_adapter_by_type

    adapter = get_adapter_by_type("duckdb")
    with adapter.connection_named("list_schemas"):
        adapter.execute("select 1")


@hookimpl
def hodor_settings():
    return attempt("hodor_settings", list)


@hookimpl(tryfirst=True)
def hodor_stores():
    return attempt("hodor_stores", lambda: {"duckdb": lambda c: attempt("store.open", lambda: Store(c))})


@hookimpl(tryfirst=True)
def hodor_probe(warehouse):
    return attempt("hodor_probe", lambda: None if "adapter" in FAULTS else Probe(warehouse))


attempt("import")
if "adapter" in FAULTS:
    # Then no plugin knows the adapter.
    del hodor_duckdb.hodor_probe
