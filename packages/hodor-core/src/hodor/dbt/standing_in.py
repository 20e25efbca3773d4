"""What dbt still has to do for a node whose materialization does not run."""

from __future__ import annotations

import threading
from typing import Any

from dbt.artifacts.schemas.results import RunStatus
from dbt.artifacts.schemas.run import RunResult
from dbt.clients.jinja import get_rendered
from dbt.context.providers import generate_runtime_model_context

# A transaction is committed only if a hook opened one.
_HOOK_PHASES = (
    "{% do run_hooks(pre_hooks, inside_transaction=False) %}{% do run_hooks(pre_hooks) %}"
    "{% do run_hooks(post_hooks) %}",
    "{% do run_hooks(post_hooks, inside_transaction=False) %}",
)
_INDEXES = "{% set relation = this.incorporate(type='table') %}{% do create_indexes(relation) %}"
_GRANTS_AND_DOCS = (
    "{% do apply_grants(relation, config.get('grants'), should_revoke=True) %}"
    "{% do persist_docs(relation, model) %}"
)


def run_hooks(runner: Any, node: Any, manifest: Any) -> None:
    if node.config.pre_hook or node.config.post_hook:
        _run(runner, node, manifest, *_HOOK_PHASES)


def adopt_clone(runner: Any, node: Any, manifest: Any, *, finish: bool) -> None:
    """Tell dbt's cache of the new table. To `finish` it, give it what a build would have."""
    adapter = runner.adapter
    if replaced := adapter.get_relation(node.database, node.schema, node.identifier):
        adapter.cache_dropped(replaced)
    adapter.cache_added(_own_relation(runner, node, "table"))
    # An incremental build applies grants and docs itself, but makes indexes only with the table.
    _run(runner, node, manifest, _INDEXES + _GRANTS_AND_DOCS * finish)


def refresh_version_pointer(runner: Any, node: Any, manifest: Any) -> None:
    """A versioned model's build also points a view at it, which no record covers."""
    if getattr(node, "version", None) is None or not runner._should_create_latest_version_pointer(node):
        return
    context = generate_runtime_model_context(node, runner.config, manifest)
    relation = _own_relation(runner, node, "view" if node.config.materialized == "view" else "table")
    for pointer in runner._materialize_latest_version_pointer(manifest, node, context, [relation]):
        runner.adapter.cache_added(pointer.incorporate(dbt_created=True))


def commit(runner: Any) -> None:
    connection = runner.adapter.connections.get_if_exists()
    if connection is not None and connection.transaction_open:
        runner.adapter.commit_if_has_connection()


def result(node: Any, verb: str, message: str, *, status_reused: bool) -> Any:
    return RunResult(
        node=node,
        status=RunStatus.Reused if status_reused else RunStatus.Success,
        timing=[],
        thread_id=threading.current_thread().name,
        execution_time=0,
        message=message,
        adapter_response={"_message": message, "code": verb, "rows_affected": 0},
        failures=None,
        batch_results=None,
    )


def _own_relation(runner: Any, node: Any, kind: str) -> Any:
    return runner.adapter.Relation.create_from(runner.config, node).incorporate(type=kind, dbt_created=True)


def _run(runner: Any, node: Any, manifest: Any, *templates: str) -> None:
    adapter = runner.adapter
    context = generate_runtime_model_context(node, runner.config, manifest)
    token = adapter.pre_model_hook(context["config"])
    try:
        for template in templates:
            get_rendered(template, context, node)
            commit(runner)
    finally:
        adapter.post_model_hook(context["config"], token)
