"""hodor's Postgres and Lakebase store, and its Postgres probe.

Every dbt run loads this module, so the hooks import what they need only when it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from hodor import Probe, Setting, Store, StoreContext, Warehouse, hookimpl

__all__: list[str] = []


@hookimpl
def hodor_stores() -> Mapping[str, Callable[[StoreContext], Store]]:
    return {"postgres": _store, "lakebase": _store}


@hookimpl
def hodor_settings() -> Iterable[Setting]:
    return [*map(Setting, ("endpoint", "host", "port", "user", "sslmode")), Setting("password", secret=True)]


@hookimpl
def hodor_probe(warehouse: Warehouse) -> Probe | None:
    if warehouse.adapter_type != "postgres":
        return None
    from hodor_postgres.probe import PostgresProbe

    return PostgresProbe(warehouse)


def _store(context: StoreContext) -> Store:
    from hodor_postgres.store import PostgresStore

    return PostgresStore(context)
