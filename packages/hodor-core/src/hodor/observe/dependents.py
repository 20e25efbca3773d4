"""What hooks hang on relations, on a warehouse where a build drops all that hangs on the old one.

A hook can count on that without saying so. On a reused relation it then fails, or leaves a stale object.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.effects import Step
from hodor.model.query import Name
from hodor.observe.context import Context
from hodor.observe.effects import once_in


class Script(NamedTuple):
    """The hooks of one node, or one text that a run hook sent."""

    maker: str
    steps: Sequence[Step]
    renewed: Relation | None = None
    """It is built anew whenever they run."""
    referenced: frozenset[Relation] = frozenset()
    """What the foreign keys in the node's properties may point to."""
    guarded: bool = False
    """They add only the keys that the catalog lacks."""


class Load(NamedTuple):
    relation: Relation
    maker: str
    counts_on_a_build: bool


def loads(context: Context, scripts: Sequence[Script]) -> Iterator[Load]:
    """Each relation under something that the scripts make. They are in the order in which they run."""
    second_run = _SecondRun(context, scripts)
    for maker, steps, renewed, _, guarded in scripts:
        for step in steps:
            below, counts = second_run.take(step)
            if guarded and step.statement.effect == "annotates" and step.targets:
                continue
            # A view is in the way until the old table is dropped, which is after most hooks.
            if step.statement.effect == "writes" or renewed not in below | step.targets:
                yield from (Load(relation, maker, counts) for relation in below if relation != renewed)


class _SecondRun:
    """Plays the statements on all that a first run of them has left."""

    def __init__(self, context: Context, scripts: Sequence[Script]) -> None:
        self._context = context
        steps = [step for script in scripts for step in script.steps]
        self._once = once_in(steps)
        self._under_views: dict[Relation, set[Relation]] = defaultdict(set)
        self._under_keys: dict[str, set[Relation]] = defaultdict(set)
        self._under_keys[""].update(relation for script in scripts for relation in script.referenced)
        self._dropped: set[Relation | str] = set()
        for it, targets, _ in steps:
            for target in targets if it.hangs_on else ():
                is_a_view = it.effect == "writes" and it.part == "whole" and bool(it.reads)
                under = self._under_views[target] if is_a_view else self._under_keys[it.subject]
                under.update(self._relations(it.hangs_on))

    def take(self, step: Step) -> tuple[set[Relation], bool]:
        """The relations under what it makes or is hindered by, and whether it needs one of them built."""
        it, targets, _ = step
        hindrance, carriers = self._in_the_way(step), self._relations(it.hangs_on)
        named = targets if it.part == "whole" else {it.subject} - {""}
        if it.drops or (it.effect == "annotates" and it.again == "resets" and not carriers):
            self._dropped.update(named)
        else:
            self._dropped.difference_update(named)
        return self._with_all_below(hindrance | carriers), bool(hindrance) or self._needs_room(step)

    def _in_the_way(self, step: Step) -> set[Relation]:
        """Without CASCADE, nothing can be dropped from under a view or a foreign key."""
        it, targets, _ = step
        if it.drops and it.effect == "writes":
            return {view for view, under in self._under_views.items() if under & targets} - self._dropped
        if it.part == "key" and it.again != "same":
            standing = (under for key, under in self._under_keys.items() if key not in self._dropped)
            return {relation for under in standing for relation in under & targets}
        return set()

    def _needs_room(self, step: Step) -> bool:
        it = step.statement
        if it.effect == "unknown":
            return it.again != "same"
        if it.again == "once":
            return not self._once.isdisjoint(step.targets or [None])
        # `if not exists` keeps a materialized view's old rows, and `or replace` cannot move a view's columns.
        may_widen = len(it.hangs_on) > 1 and not all(
            map(self._context.graph.owner, self._relations(it.stars))
        )
        return it.effect == "writes" and (it.again == "same" or may_widen)

    def _relations(self, names: Iterable[Name]) -> set[Relation]:
        return {relation for name in names for relation in self._context.meanings(name)}

    def _with_all_below(self, relations: Iterable[Relation]) -> set[Relation]:
        found = list(relations)
        for relation in found:
            found += self._under_views.get(relation, set()).difference(found)
        return set(found)
