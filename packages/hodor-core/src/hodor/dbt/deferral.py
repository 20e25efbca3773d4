"""Automatic deferral: a ref to what this target lacks reads the base's relation, and never writes it.

Setting dbt's own flag would put `--defer` into run_results.json, and so break `dbt retry`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource
from dbt.context.providers import RuntimeDatabaseWrapper, RuntimeRefResolver

from hodor.dbt.graph import ManifestGraph
from hodor.dbt.patching import patched
from hodor.engine.run import Run
from hodor.values import Relation

_BEFORE_A_WRITTEN_NAME = (
    r"\b(?:into|overwrite|update|delete\s+from|truncate|optimize|vacuum|restore|analy[sz]e|copy"
    r"|(?:drop|alter|create|replace|refresh|repair|reorg)\s+(?:materialized\s+)?(?:table|view)"
    r"|comment\s+on|(?:grant|revoke|create\s+(?:unique\s+)?index)\s[^;]{0,200}?\bon)"
    r"\s+(?:(?:table|view|column|only|if|not|exists)\s+)*"
)


@contextmanager
def deferring(task: Any, run: Run, graph: ManifestGraph | None) -> Iterator[None]:
    settings = run.settings
    in_base = task.config.target_name == settings.defer_to_target
    if graph is None or settings.mode != "on" or in_base or task.args.defer or _no_defer_was_given():
        yield
        return
    relations = graph.relations

    def ask_base(unique_id: str) -> tuple[Relation, Relation] | None:
        found = run.deferred_relation(unique_id)
        if found is None and "defer_to_target" in settings.given:
            base = settings.defer_to_target
            run.warn(f"{unique_id} is not in this target, and {base} has no record of it to defer to.", base)
        return found

    def to_the_base(original: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def create_relation(resolver: Any, node: Any) -> Any:
            if place := run.guard("defer a ref", lambda: relations.deferred_to(node), None):
                node = replace(node, database=place.database, schema=place.schema, alias=place.alias)
            return original(resolver, node)

        return create_relation

    def writing_here(original: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
        def __getattr__(wrapper: Any, name: str) -> Any:
            method = original(wrapper, name)
            if name not in ("execute", "add_query"):
                return method

            def send(sql: str, *args: Any, **kwargs: Any) -> Any:
                moves = list(relations.redirected.values())
                return method(keep_writes_here(str(sql), moves, wrapper.quote), *args, **kwargs)

            return send

        return __getattr__

    relations.ask_base = ask_base
    with (
        patched(RuntimeRefResolver, "create_relation", to_the_base),
        patched(RuntimeDatabaseWrapper, "__getattr__", writing_here),
    ):
        yield


def keep_writes_here(
    sql: str, moves: Iterable[tuple[Relation, Relation]], quote: Callable[[str], str]
) -> str:
    """A ref cannot know that a hook will write it. Such a write goes where it would without deferral."""
    for base, own in moves:
        if base.name.lower() in sql.lower():
            database, schema, name = (rf"[\"`]?{re.escape(part)}[\"`]?" for part in base)
            written = rf"({_BEFORE_A_WRITTEN_NAME})(?:{database}\.)?{schema}\.{name}(?![\w\"`])"
            here = ".".join(map(quote, own)).replace("\\", "\\\\")
            sql = re.sub(written, rf"\g<1>{here}", sql, flags=re.IGNORECASE)
    return sql


def _no_defer_was_given() -> bool:
    context = click.get_current_context(silent=True)
    while context is not None:
        if context.get_parameter_source("defer") not in (None, ParameterSource.DEFAULT):
            return True
        context = context.parent
    return False
