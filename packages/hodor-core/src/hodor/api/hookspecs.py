"""The hooks of the `hodor` entry-point group. Each docstring is that hook's contract."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import pluggy

from hodor.api.protocols import Probe, Setting, Store, StoreContext, Warehouse

hookspec = pluggy.HookspecMarker("hodor")
hookimpl = pluggy.HookimplMarker("hodor")


@hookspec
def hodor_stores() -> Mapping[str, Callable[[StoreContext], Store]]:
    """The stores that this plugin offers, by the lower-case names that `hodor_store` takes."""
    raise NotImplementedError


@hookspec(firstresult=True)
def hodor_probe(warehouse: Warehouse) -> Probe | None:
    """A probe for this warehouse, or None for an adapter that the plugin does not know. Do no I/O."""
    raise NotImplementedError


@hookspec
def hodor_settings() -> Iterable[Setting]:
    """The `hodor_*` keys that this plugin's stores read from `StoreContext.settings`."""
    raise NotImplementedError
