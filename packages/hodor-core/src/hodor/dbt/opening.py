"""Puts a `Run` together from dbt's task and the installed plugins."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from dbt import tracking
from dbt.adapters.factory import get_adapter
from dbt_common.invocation import get_invocation_id

from hodor.config.plugins import install_hint
from hodor.config.settings import Settings
from hodor.dbt.describe.graph import ManifestGraph
from hodor.dbt.describe.run_values import RunValues
from hodor.dbt.installation import Installation
from hodor.engine.run import Run
from hodor.engine.startup import Setup


def open_run(task: Any, installation: Installation, settings: Settings, *, read_only: bool = False) -> Run:
    """Start loading the records for a task whose nodes need not be selected yet."""
    adapter, warehouse = get_adapter(task.config), installation.warehouse
    started_at = getattr(tracking.active_user, "run_started_at", None) or datetime.now(timezone.utc)
    run_values = RunValues(started_at, get_invocation_id())
    for problem in settings.problems:
        installation.warn(problem)
    if installation.probe is None:
        installation.warn(
            f"No probe is installed for the {warehouse.adapter_type} adapter, so nothing can be proved"
            f" unchanged and everything builds.{install_hint(warehouse.adapter_type)}"
        )
    run: Run = Run(
        Setup(
            settings=settings,
            scope=installation.scope,
            invocation_id=get_invocation_id(),
            started_at=started_at,
            warehouse=warehouse,
            probe=installation.probe,
            open_store=lambda: installation.store(read_only=read_only),
            open_base_store=installation.base_store,
            make_graph=lambda names: ManifestGraph(
                task, adapter, names, run_values, run.warn, settings.lag_tolerance
            ),
            release_connection=warehouse.release,
            interrupt_queries=warehouse.interrupt,
            abandon_thread=warehouse.abandon,
            clock=warehouse.stopwatch.read,
            store_call=warehouse.sharing.store_call,
            warn=installation.warn,
            scrub=lambda text: installation.scrub(text),
        )
    )
    return run


def graph_of(run: Run) -> ManifestGraph | None:
    graph = run.context.graph if run.context else None
    return graph if isinstance(graph, ManifestGraph) else None
