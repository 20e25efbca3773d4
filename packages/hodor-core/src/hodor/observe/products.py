"""The versions of what a node's hooks leave outside its own relation."""

from __future__ import annotations

import threading

from hodor.api.values import RelationState, Unknown
from hodor.model.effects import Effects, Product
from hodor.model.hashing import digest
from hodor.observe.context import Context
from hodor.observe.inputs import name_of
from hodor.observe.outputs import output_of


class Products:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._swept: dict[tuple[str, str], tuple[int, int]] = {}

    def versions(self, effects: Effects) -> dict[str, str | None]:
        if not (effects.products or effects.defines or effects.sweeps):
            return {}
        catalog = self._context.catalog
        # A build may have dropped any of them by CASCADE.
        states = catalog.since_last_write(effects.products)
        versions = {str(r): _version(states[r], product) for r, product in effects.products.items()}
        for name, function in catalog.functions(effects.defines).items():
            versions[name_of(name)] = function.definition if function else ""
        for script, schema in effects.sweeps:
            versions[f"the relations in {schema}"] = str(self._newest_without(script, schema))
        return versions

    def _newest_without(self, script: str, schema: str) -> int:
        """A relation that is built anew loses what the script gave it, unless its own hooks have it too."""
        history = self._context.history
        with self._lock:
            seen, newest = self._swept.get((script, schema), (0, 0))
            keys = history.order[seen:]
            for key in keys:
                trace, record = history.last(key), history.record(key)
                relation = trace.notes.relation if trace else None
                if trace and record and relation and relation.schema.lower() == schema.lower():
                    newest = max(newest, 0 if script in trace.analyses.scripts else record.recorded_at_ms)
            self._swept[script, schema] = (seen + len(keys), newest)
            return newest


def _version(state: RelationState, product: Product) -> str | None:
    if isinstance(state, Unknown):
        return None
    it = output_of(state)
    rows = (it.version, it.view_columns) if product.rows else None
    return digest(it.exists, rows, it.all_annotations if product.annotations else None)[:16]
