"""The parts of a run that every step of a decision needs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from hodor.api.protocols import Warehouse
from hodor.api.values import Environment, Relation, RelationState
from hodor.calls.workers import Workers
from hodor.model.node import Graph
from hodor.model.query import Name
from hodor.observe.analysis import Analysis
from hodor.observe.catalog import Catalog
from hodor.observe.clock import Clock
from hodor.state.history import History


class ShadowRebuild(NamedTuple):
    """A table that shadow mode rebuilt where hodor would have left it."""

    before: str
    after: str
    stamps: frozenset[str]
    relaxed: bool
    """A config allowed it to differ in more than its stamps."""


@dataclass(frozen=True, kw_only=True)
class Context:
    warehouse: Warehouse
    workers: Workers
    environment: Environment
    catalog: Catalog
    analysis: Analysis
    history: History
    graph: Graph
    clock: Clock
    shadow_rebuilds: dict[Relation, ShadowRebuild] = field(default_factory=dict)

    def states(self, relations: Collection[Relation]) -> dict[Relation, RelationState]:
        return self.catalog.relations(relations, live_views=self.environment.live_views)

    def state(self, relation: Relation) -> RelationState:
        return self.states((relation,))[relation]

    def meanings(self, name: Name, home: Relation | None = None) -> tuple[Relation, ...]:
        """Every relation that a name may stand for, in a statement or in the view `home`."""
        if len(name) == 3:
            return (Relation(*name),)
        environment = self.environment
        if len(name) == 2 and "/" in name[1] and not environment.case_sensitive and name[0] == "delta":
            return (Relation("", *name),)
        if len(name) == 2:
            found = [Relation(environment.database, *name)]
            if home:
                found.append(Relation(home.database, *name))
            if name[0] in environment.catalogs:
                found.append(Relation(name[0], environment.catalogs[name[0]], name[1]))
        elif len(name) == 1:
            found = [Relation(environment.database, schema, name[0]) for schema in environment.search_path]
            if home:
                found.append(home._replace(name=name[0]))
        else:
            return ()
        return tuple(relation for relation in dict.fromkeys(found) if relation != home)
