"""The `defer_relation` and `defer_function` that automatic deferral puts on the manifest's nodes.

dbt follows one wherever it is true. These are true only inside a render that the guard watches, so any
other template gets plain dbt's names.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, fields
from typing import Any

from dbt.artifacts.resources import DeferFunction, DeferRelation
from dbt.contracts.graph.manifest import FlatGraphMapping

from hodor.api.values import Relation
from hodor.model.notes import Notes

ATTRIBUTES = ("defer_relation", "defer_function")

follower: ContextVar[Callable[[Mark], bool] | None] = ContextVar("hodor_follower", default=None)
"""Says whether the render in progress follows a mark."""


class Mark:
    """It names the node's own place until the base's is needed, since finding that costs a query."""

    def attach(self, node: Any, look_up: Callable[[Any], Notes | None], render: Callable[[Any], str]) -> None:
        self.node, self._look_up, self._render = node, look_up, render
        self.followed_by: set[str] = set()
        self.withheld_from: set[str] = set()

    def in_base(self) -> Notes | None:
        """The base's build of the node, if this target lacks it."""
        notes = self._look_up(self.node)
        if notes and (place := notes.spelled or notes.relation):
            self.database, self.schema, self.alias = place
            self.relation_name = self._render(self)
        return notes

    @property
    def names_of_the_base(self) -> set[str]:
        """The parts of its place that this target's lacks."""
        own = (self.node.database, self.node.schema, self.node.alias)
        pairs = zip((self.database, self.schema, self.alias), own, strict=True)
        return {theirs for theirs, ours in pairs if ours and theirs != ours}

    def place_for(self, reader_id: str) -> Relation | None:
        """Where that node reads this one, if in the base."""
        if reader_id in self.withheld_from and reader_id not in self.followed_by:
            return None
        notes = self.in_base()
        return notes.relation if notes else None

    def __bool__(self) -> bool:
        follows = follower.get()
        return follows is not None and follows(self)

    def __deepcopy__(self, memo: object) -> Mark:
        return self

    def __post_serialize__(self, *args: object, **kwargs: object) -> None:
        """Artifacts, and mappings such as `model`, stay as plain dbt has them."""


@dataclass(eq=False)
class _RelationMark(Mark, DeferRelation):  # type: ignore[misc]
    pass


@dataclass(eq=False)
class _FunctionMark(Mark, DeferFunction):  # type: ignore[misc]
    pass


def mark(node: Any, look_up: Callable[[Any], Notes | None], render: Callable[[Any], str]) -> None:
    kind = _FunctionMark if node.resource_type == "function" else _RelationMark
    made = kind(**{field.name: getattr(node, field.name, None) for field in fields(kind)})
    made.attach(node, look_up, render)
    setattr(node, _attribute(node), made)


def unmark(node: Any) -> None:
    setattr(node, _attribute(node), None)


def mark_of(node: Any) -> Mark | None:
    found = getattr(node, _attribute(node), None)
    return found if isinstance(found, Mark) else None


def _attribute(node: Any) -> str:
    return ATTRIBUTES[node.resource_type == "function"]


class MarkedEntries(FlatGraphMapping):  # type: ignore[misc]
    """`graph.nodes` or `graph.functions`."""

    def __getitem__(self, key: str) -> Mapping[str, Any]:
        entry: dict[str, Any] = super().__getitem__(key)
        found = mark_of(self.inner_dict[key])
        return entry if found is None else _Entry(entry, found)


class _Entry(dict[str, Any]):
    """A template that only walks the graph has been given none of the base's names."""

    def __init__(self, entry: Mapping[str, Any], found: Mark) -> None:
        super().__init__(entry)
        self._mark = found

    def __getitem__(self, key: str) -> Any:
        found = self._mark
        if key not in ATTRIBUTES or key not in self or not found:
            return super().__getitem__(key)
        stock = DeferFunction if isinstance(found, DeferFunction) else DeferRelation
        return stock(**{f.name: getattr(found, f.name) for f in fields(stock)}).to_dict(omit_none=False)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
