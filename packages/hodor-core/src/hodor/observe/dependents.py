"""What hooks hang on relations, on a warehouse where a build drops all that hangs on the old one.

A hook can count on that without saying so. On a reused relation it then fails, or leaves a stale object.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.effects import Step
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
    steps = [step for script in scripts for step in script.steps]
    under: dict[Relation, set[Relation]] = defaultdict(set)
    carrying: set[Relation] = set()
    referenced = {relation for script in scripts for relation in script.referenced}
    for step in steps:
        carriers = _carriers(context, step)
        (referenced if step.statement.effect == "annotates" else carrying).update(carriers)
        for target in step.targets if step.statement.part == "whole" else ():
            under[target] |= carriers
    once = once_in(steps)
    for maker, own_steps, renewed, _, guarded in scripts:
        for step in own_steps:
            it, base = step.statement, _carriers(context, step)
            if guarded and it.effect == "annotates" and step.targets:
                continue
            # Without CASCADE, nothing can be dropped from under a view or a foreign key.
            if it.part == "key" and it.again != "same" and step.targets & referenced:
                base, counts = step.targets & referenced, True
            elif it.effect == "writes" and it.drops and step.targets & carrying:
                base, counts = step.targets & carrying, True
            elif it.again == "once":
                counts = not once.isdisjoint(step.targets or [None])
            else:
                # `if not exists` would keep a materialized view's old rows.
                counts = it.effect == "unknown" or (it.effect == "writes" and it.again == "same")
            below = _with_all_below(base, under)
            # A view is in the way until the old table is dropped, which is after most hooks.
            if it.effect == "writes" or renewed not in below | step.targets:
                yield from (Load(relation, maker, counts) for relation in below if relation != renewed)


def _carriers(context: Context, step: Step) -> frozenset[Relation]:
    return frozenset(relation for name in step.statement.hangs_on for relation in context.meanings(name))


def _with_all_below(relations: Iterable[Relation], under: dict[Relation, set[Relation]]) -> set[Relation]:
    found = list(relations)
    for relation in found:
        found += under.get(relation, set()).difference(found)
    return set(found)
