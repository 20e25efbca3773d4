"""hodor's plugin for Databricks: a probe that reads Delta history, and a store in a Delta table.

Every run on every adapter loads this module, so the rest is imported on demand.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from hodor import Probe, Store, StoreContext, Warehouse, hookimpl

__all__: list[str] = []


@hookimpl
def hodor_probe(warehouse: Warehouse) -> Probe | None:
    if warehouse.adapter_type != "databricks":
        return None
    from hodor_delta.probe import DatabricksProbe

    return DatabricksProbe(warehouse)


@hookimpl
def hodor_stores() -> Mapping[str, Callable[[StoreContext], Store]]:
    return {"delta": _open_store}


def _open_store(context: StoreContext) -> Store:
    from hodor_delta.store import DeltaStore

    return DeltaStore(context)
