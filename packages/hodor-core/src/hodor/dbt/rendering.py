"""Watching what a template asks of the warehouse, and rendering one without letting it ask.

A macro can call `run_query('delete ...')` as it renders, so any render that dbt itself would not have
done is a dry one: the first statement stops it.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from dbt.clients.jinja import get_rendered
from dbt.compilation import Compiler, inject_ctes_into_sql
from dbt.context.exceptions_jinja import wrapped_exports
from dbt.context.providers import RuntimeDatabaseWrapper, generate_runtime_model_context
from dbt.contracts.graph.nodes import InjectedCTE

from hodor.dbt.patching import patched

_SENDS_SQL = frozenset({"execute", "add_query"})
_READS_CATALOG = frozenset(
    {
        "get_relation",
        "get_columns_in_relation",
        "get_missing_columns",
        "check_schema_exists",
        "already_exists",
    }
)
_OFFLINE = frozenset(
    {"quote", "quote_as_configured", "quote_seed_column", "convert_type", "behavior", "escape_sql_string"}
    | {"redact_credentials", "clean_sql", "is_motherduck", "is_ducklake", "external_root", "get_binding_char"}
)


class WouldQuery(BaseException):
    """Not an Exception, so that nothing in dbt or a macro can swallow it."""


# Given an adapter method's name and the method, returns what the template gets.
_Watcher = Callable[[str, Any], Any]
_watcher: ContextVar[_Watcher | None] = ContextVar("hodor_watcher", default=None)


def watchable_adapter() -> AbstractContextManager[None]:
    def wrap(original: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
        def __getattr__(wrapper: Any, name: str) -> Any:
            found, watcher = original(wrapper, name), _watcher.get()
            return watcher(name, found) if watcher else found

        return __getattr__

    return patched(RuntimeDatabaseWrapper, "__getattr__", wrap)


@contextmanager
def _watched_by(watcher: _Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def _unwatched(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with _watched_by(None):
            return method(*args, **kwargs)

    return call


def collecting(statements: list[str]) -> AbstractContextManager[None]:
    """Note each statement that templates send, dbt's own catalog queries aside."""

    def watch(name: str, method: Any) -> Any:
        def send(*args: Any, **kwargs: Any) -> Any:
            statements.append(str(args[0] if args else kwargs.get("sql")))
            return method(*args, **kwargs)

        return send if name in _SENDS_SQL else _unwatched(method) if name in _READS_CATALOG else method

    return _watched_by(watch)


def dry(allowed: frozenset[str] = _READS_CATALOG) -> AbstractContextManager[None]:
    def watch(name: str, method: Any) -> Any:
        if name in _OFFLINE or not callable(method):
            return method
        if name == "get_relation":
            return _unwatched(partial(_get_relation, method, name in allowed))
        return _unwatched(method) if name in allowed else _refuse

    return _watched_by(watch)


def _refuse(*args: Any, **kwargs: Any) -> Any:
    raise WouldQuery


def _get_relation(method: Any, may_query: bool, database: str, schema: str, identifier: str) -> Any:
    """Listing a schema early would leave dbt's cache blind to what a hook then creates in it."""
    cache = method.__self__.cache
    if (database, schema) in cache:
        return method(database, schema, identifier)
    if not may_query:
        raise WouldQuery
    try:
        return method(database, schema, identifier)
    finally:
        cache.drop_schema(database, schema)


def render_hooks(node: Any, templates: list[str], config: Any, manifest: Any) -> list[str]:
    """Raises WouldQuery, or whatever the templates raise."""
    if not any("{" in template for template in templates):
        return templates
    stand_in = _stand_in(node)
    with dry(frozenset()):
        context = generate_runtime_model_context(stand_in, config, manifest)
        # A result of the build does not exist yet.
        context.update(_silence(stand_in), load_result=_refuse)
        return [str(get_rendered(template, context, stand_in)) for template in templates]


class Previews:
    """Nodes compiled as dbt would compile them, leaving the manifest's own untouched."""

    def __init__(self, config: Any, manifest: Any, selected: set[str]) -> None:
        self._manifest = manifest
        self._compiler = Compiler(config)
        self._compiler.selected_node_ids = selected
        self._ephemerals: dict[str, Any] = {}

    def compiled(self, node: Any) -> Any:
        """Raises WouldQuery, or whatever the template raises."""
        if node.resource_type == "seed":
            return node
        preview = _stand_in(node)
        preview.extra_ctes, preview.extra_ctes_injected, preview._pre_injected_sql = [], False, None
        if getattr(node, "all_constraints", None):
            preview.columns, preview.constraints = copy.deepcopy((node.columns, node.constraints))
        with dry():
            self._compiler._compile_code(preview, self._manifest, _silence(preview))
        ctes: dict[str, Any] = {}
        for reference in preview.extra_ctes:
            if reference.id not in self._ephemerals:
                self._ephemerals[reference.id] = self.compiled(self._manifest.nodes[reference.id])
            ephemeral = self._ephemerals[reference.id]
            ctes |= {cte.id: cte for cte in ephemeral.extra_ctes}
            name = self._compiler.add_ephemeral_prefix(getattr(ephemeral, "cte_name", ephemeral.identifier))
            body = ephemeral._pre_injected_sql or ephemeral.compiled_code
            ctes[reference.id] = InjectedCTE(id=reference.id, sql=f" {name} as (\n{body}\n)")
        if ctes:
            preview.extra_ctes, preview._pre_injected_sql = list(ctes.values()), preview.compiled_code
            preview.compiled_code = inject_ctes_into_sql(preview.compiled_code, preview.extra_ctes)
        preview.extra_ctes_injected = True
        return preview


def _stand_in(node: Any) -> Any:
    """A copy to take the marks that rendering leaves on a node."""
    stand_in = copy.copy(node)
    stand_in.depends_on = copy.copy(node.depends_on)
    stand_in.depends_on.macros = list(node.depends_on.macros)
    stand_in.extra_ctes = list(getattr(node, "extra_ctes", ()))
    stand_in.compiled = True
    return stand_in


def _silence(node: Any) -> dict[str, Any]:
    def nothing(*args: Any, **kwargs: Any) -> str:
        return ""

    exceptions = wrapped_exports(node) | {"warn": nothing}
    return {"log": nothing, "print": nothing, "write": nothing, "exceptions": exceptions}
