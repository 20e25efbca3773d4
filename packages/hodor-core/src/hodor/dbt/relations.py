"""Where nodes live, and where their refs point in this run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dbt.artifacts.resources import DeferRelation

from hodor.node import Parent
from hodor.values import Environment, Relation


class Relations:
    def __init__(self, task: Any, adapter: Any, environment: Environment, selected: set[str]) -> None:
        self._args, self._manifest, self._adapter = task.config.args, task.manifest, adapter
        self._environment, self._selected = environment, selected
        self._parents: dict[str, Parent] = {}
        self.deferred_owners: dict[Relation, str] = {}
        self.redirected: dict[str, tuple[Relation, Relation]] = {}
        """For each automatically deferred node, the base's relation and this target's."""
        self.ask_base: Callable[[str], tuple[Relation, Relation] | None] | None = None
        """Set when refs to what this target lacks should read the base's relations."""

    def of(self, node: Any) -> Relation:
        """For a node, a source or a deferred relation. Unlike dbt's own, this never loads a source."""
        environment = self._environment
        parts = (node.database or environment.database, node.schema, node.identifier)
        if not environment.case_sensitive:
            return Relation(*(part.lower() for part in parts))
        rendered = node.relation_name or ""
        unquoted = rendered.split(".")
        return Relation(*(part.lower() if part in unquoted else part for part in parts))

    def spelled(self, node: Any) -> Relation:
        folded = self.of(node)
        if self._environment.case_sensitive:
            return folded
        return Relation(node.database or folded.database, node.schema, node.identifier)

    def parents(self, node: Any) -> tuple[Parent, ...]:
        found: dict[str, Parent] = {}
        waiting = list(reversed(getattr(node.depends_on, "nodes", ())))
        seen = set()
        while waiting:
            unique_id = waiting.pop()
            parent = self._manifest.nodes.get(unique_id) or self._manifest.sources.get(unique_id)
            if parent is None or unique_id in seen:
                continue
            seen.add(unique_id)
            if parent.is_ephemeral_model:
                waiting += reversed(parent.depends_on.nodes)
            else:
                found[unique_id] = self.parent(parent)
        return tuple(found.values())

    def parent(self, node: Any) -> Parent:
        unique_id = node.unique_id
        if unique_id in self._parents:
            return self._parents[unique_id]
        parent = Parent(unique_id, self.of(node))
        selected = unique_id in self._selected
        if self._args.defer and getattr(node, "defer_relation", None):
            if (self._args.favor_state and not selected) or not self._exists(node):
                parent = Parent(unique_id, self.of(node.defer_relation), deferred=True)
        elif self.ask_base and not selected and node.resource_type != "source" and not self._exists(node):
            if found := self.ask_base(unique_id):
                relation, spelled = found
                parent = Parent(unique_id, relation, deferred=True)
                self.redirected[unique_id] = (spelled, self.spelled(node))
                self.deferred_owners[relation] = unique_id
        # A selected node that is missing now may exist later.
        if not (selected and parent.deferred):
            self._parents[unique_id] = parent
        return parent

    def deferred_to(self, node: Any) -> Any:
        """dbt's own form of where an automatically deferred node is read from, or None."""
        if not self.ask_base or node.is_ephemeral_model or not self.parent(node).deferred:
            return None
        database, schema, alias = self.redirected[node.unique_id][0]
        labels = {
            name: getattr(node, name) for name in ("resource_type", "name", "description", "meta", "tags")
        }
        return DeferRelation(
            database=database,
            schema=schema,
            alias=alias,
            relation_name=None,
            compiled_code=None,
            config=node.config,
            **labels,
        )

    def defer_fixtures(self, unit_test: Any) -> None:
        """A unit test takes its inputs' column types from `defer_relation`, not through `ref`."""
        model = self._manifest.nodes[unit_test.depends_on.nodes[0]]
        for unique_id in model.depends_on.nodes:
            if (parent := self._manifest.nodes.get(unique_id)) and (place := self.deferred_to(parent)):
                parent.defer_relation = place

    def _exists(self, node: Any) -> bool:
        return self._adapter.get_relation(node.database, node.schema, node.identifier) is not None
