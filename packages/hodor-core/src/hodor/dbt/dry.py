"""Rendering a template so that nothing, in the warehouse or in a later render, shows that it happened.

A macro can call `run_query('delete ...')`, append to a `var`, or have a source loaded, as it renders.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from dbt import selected_resources
from dbt.context.base import Var
from dbt.context.exceptions_jinja import wrapped_exports
from dbt.context.providers import RelationProxy
from dbt.contracts.graph.manifest import FlatGraphMapping

from hodor.dbt.patching import patched
from hodor.dbt.watching import (
    OFFLINE,
    READS_CATALOG,
    holding,
    unwatched,
    watchable_adapter,
    watched_by,
    within,
)


class WouldQuery(BaseException):
    """Not an Exception, so that nothing in dbt or a macro can swallow it."""


class Originals:
    """The lists and mappings that `var` gave a real render, as they were before it could change them."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, Any]] = {}

    def note(self, value: Any) -> None:
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, copy.deepcopy(value))

    def copies(self) -> dict[int, Any]:
        return {key: copy.deepcopy(before) for key, (_, before) in self._seen.items()}

    def restore(self) -> None:
        for value, before in self._seen.values():
            if value != before:
                value.clear()
                value.extend(before) if isinstance(value, list) else value.update(before)


# deepcopy's memo, so that within one dry render a change to a copy lasts as it would in a real one.
_copies: ContextVar[dict[int, Any] | None] = ContextVar("hodor_copies", default=None)
_pretended: ContextVar[tuple[tuple[str, str], Any] | None] = ContextVar("hodor_pretended", default=None)
originals: ContextVar[Originals | None] = ContextVar("hodor_originals", default=None)


@contextmanager
def dry_renders() -> Iterator[None]:
    """The patches that `dry` and the other watchers need."""

    def on_copies(get_rendered_var: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
        def call(var: Any, name: str) -> Any:
            value = get_rendered_var(var, name)
            if not isinstance(value, list | dict):
                return value
            if (copies := _copies.get()) is not None:
                value = copy.deepcopy(value, copies)
            if noting := originals.get():
                noting.note(value)
            return value

        return call

    def loading_nothing(original: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
        def __getattr__(proxy: Any, name: str) -> Any:
            found = original(proxy, name)
            return partial(_unless_it_loads, found) if name.startswith("create_from") and is_dry() else found

        return __getattr__

    with (
        watchable_adapter(),
        patched(Var, "get_rendered_var", on_copies),
        patched(RelationProxy, "__getattr__", loading_nothing),
    ):
        yield


@contextmanager
def dry(allowed: frozenset[str] = READS_CATALOG) -> Iterator[None]:
    """The first statement, or any method of the adapter but those `allowed`, raises WouldQuery."""

    def watch(name: str, method: Any) -> Any:
        if name in OFFLINE or not callable(method):
            return method
        if name == "get_relation":
            return within(unwatched, partial(_get_relation, method, name in allowed))
        return within(unwatched, method) if name in allowed else refuse

    real, outer = originals.get(), _copies.get()
    # A dry render inside another render starts from the values that that one started from.
    copies = real.copies() if real and outer is None else {}
    with unwatched(), watched_by(watch), holding(_copies, copies), holding(originals, None):
        yield


def pretending(relation: Any, *, exists: bool) -> AbstractContextManager[None]:
    """What dry renders are told of this relation, as by `is_incremental()`."""
    name = (relation.schema.lower(), relation.identifier.lower())
    return holding(_pretended, (name, relation if exists else None))


def is_dry() -> bool:
    return _copies.get() is not None


def refuse(*args: Any, **kwargs: Any) -> Any:
    raise WouldQuery


def is_loaded_by_plugin(source: Any) -> bool:
    """dbt-duckdb loads such a source anew whenever a template names it."""
    return "plugin" in {*source.source_meta, *source.meta, *source.config._extra}


def stand_in(node: Any) -> Any:
    """A copy to take the marks that rendering leaves on a node, and the changes that a macro makes to it."""
    copied = copy.copy(node)
    for name in ("config", "depends_on", "meta", "columns", "constraints", "extra_ctes", "overloads"):
        if name in vars(node):
            setattr(copied, name, copy.deepcopy(getattr(node, name)))
    copied.compiled = True
    return copied


def dry_names(node: Any, manifest: Any) -> dict[str, Any]:
    """Replacements for the names of a context through which a template could be heard, or leave something."""

    def nothing(*args: Any, **kwargs: Any) -> str:
        return ""

    return {
        **dict.fromkeys(("log", "print", "write"), nothing),
        "exceptions": wrapped_exports(node) | {"warn": nothing},
        "graph": {key: _copy_of(part) for key, part in list(manifest.flat_graph.items())},
        "selected_resources": list(selected_resources.SELECTED_RESOURCES),
    }


class _Copying(Mapping[str, Any]):
    """dbt makes each of the graph's entries anew, but shares the values under `meta` with the node."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._entries = entries

    def __getitem__(self, key: str) -> Any:
        entry = self._entries[key]
        for holder in (entry, entry.get("config") or {}, *(entry.get("columns") or {}).values()):
            if holder.get("meta"):
                holder["meta"] = _copy_of(holder["meta"])
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _copy_of(part: Any) -> Any:
    """Packages keep lists and mappings of their own in the graph, which may hold anything."""
    if isinstance(part, dict):
        return {key: _copy_of(value) for key, value in list(part.items())}
    if isinstance(part, list):
        return [_copy_of(value) for value in part]
    return _Copying(part) if isinstance(part, FlatGraphMapping) else part


def _unless_it_loads(create: Callable[..., Any], quoting: Any, node: Any, **kwargs: Any) -> Any:
    if hasattr(node, "source_meta") and is_loaded_by_plugin(node):
        raise WouldQuery
    return create(quoting, node, **kwargs)


def _get_relation(method: Any, may_query: bool, database: str, schema: str, identifier: str) -> Any:
    """Listing a schema early would leave dbt's cache blind to what a hook then creates in it."""
    pretended, cache = _pretended.get(), method.__self__.cache
    if pretended and pretended[0] == (str(schema).lower(), str(identifier).lower()):
        return pretended[1]
    if (database, schema) in cache:
        return method(database, schema, identifier)
    if not may_query:
        raise WouldQuery
    try:
        return method(database, schema, identifier)
    finally:
        cache.drop_schema(database, schema)
