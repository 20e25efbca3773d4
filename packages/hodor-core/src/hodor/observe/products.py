"""The versions of what a node's hooks leave outside its own relation."""

from __future__ import annotations

import threading
from collections import defaultdict
from dataclasses import dataclass, field

from hodor.api.values import RelationState, Unknown
from hodor.model.effects import Effects, Product
from hodor.model.hashing import digest
from hodor.model.trace import Trace
from hodor.observe.context import Context
from hodor.observe.inputs import name_of
from hodor.observe.outputs import output_of


@dataclass
class _Sweep:
    """A statement that annotates a whole schema, and the builds there since it last ran."""

    records_seen: int = 0
    ran_ms: int = 0
    built_ms: dict[str, int] = field(default_factory=dict)


class Products:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._sweeps: dict[tuple[str, str], _Sweep] = defaultdict(_Sweep)
        self.observed: set[str] = set()
        """The nodes that this run has come to."""

    def versions(self, effects: Effects, *, just_ran: bool = False) -> dict[str, str | None]:
        if not (effects.products or effects.defines or effects.sweeps):
            return {}
        context = self._context
        # A build may have dropped what they make by CASCADE.
        made = context.catalog.since_last_write([r for r, it in effects.products.items() if it.rows])
        states = context.states(effects.products) | made
        versions = {str(r): _version(states[r], product) for r, product in effects.products.items()}
        for name, function in context.catalog.functions(effects.defines).items():
            versions[name_of(name)] = function.definition if function else ""
        for key, schema in () if just_ran else effects.sweeps:
            if self._is_undone(key, schema):
                versions[f"the relations in {schema}"] = "undone"
        return versions

    def _is_undone(self, key: str, schema: str) -> bool:
        """A new build of a relation lacks it. One that this run builds later would in plain dbt too."""
        history, selected = self._context.history, self._context.graph.selected
        with self._lock:
            sweep = self._sweeps[key, schema]
            for node_key in (added := history.order[sweep.records_seen :]):
                trace = history.last(node_key)
                if trace is None or trace.notes.relation is None:
                    continue
                if has_statement(trace, key):
                    sweep.ran_ms = max(sweep.ran_ms, trace.started_ms)
                elif trace.notes.relation.schema.lower() == schema:
                    sweep.built_ms[trace.unique_id] = trace.started_ms
            sweep.records_seen += len(added)
            sweep.built_ms = {name: at_ms for name, at_ms in sweep.built_ms.items() if at_ms > sweep.ran_ms}
            return any(name in self.observed or name not in selected for name in sweep.built_ms)


def has_statement(trace: Trace, key: str) -> bool:
    return any(it.key == key for script in trace.analyses.scripts.values() for it in script)


def _version(state: RelationState, product: Product) -> str | None:
    if isinstance(state, Unknown):
        return None
    it = output_of(state)
    rows = (it.version, it.view_columns) if product.rows else None
    # Made anew, it would get the default privileges of today.
    defaults = dict(getattr(state, "default_grants", ())) if product.rows else {}
    return digest(it.exists, rows, it.all_annotations if product.annotations else None, *defaults)[:16]
