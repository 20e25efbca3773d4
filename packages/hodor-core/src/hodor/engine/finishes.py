"""The keys, indexes, comments and grants that a run gives a relation after its build.

They are no outside edit, provided that whoever gives them can meet the relation a second time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hodor.api.values import Relation
from hodor.model.around import Finish
from hodor.model.effects import Effects, Step
from hodor.model.hashing import text_digest
from hodor.model.node import Node
from hodor.model.trace import Trace
from hodor.observe.context import Context
from hodor.observe.effects import calls_unknown_code, once_in
from hodor.observe.outputs import output_of
from hodor.observe.products import has_statement
from hodor.observe.run_hooks import Sending
from hodor.state.history import key_of


class _Touch(NamedTuple):
    by: str
    expected: tuple[str, str] | None = None
    """The key of a statement that a run hook will send again, and a hash of its script."""
    repeats: bool = True
    guarded: bool = False
    grants_only: bool = False
    """Nothing shows what it does, and only a grant is sure to work twice."""


class Finishes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._of_relation: dict[Relation, set[_Touch]] = defaultdict(set)
        self._of_schema: dict[str, dict[str, _Touch]] = defaultdict(dict)
        self._of_any: set[_Touch] = set()

    def note_hooks(self, node: Node, effects: Effects) -> None:
        for step in filter(_annotates, effects.steps):
            for relation in step.targets - {node.relation}:
                self._of_relation[relation].add(_Touch(node.unique_id, repeats=relation not in effects.once))
        for key, schema in effects.sweeps:
            self._of_schema[schema].setdefault(key, _Touch(node.unique_id))

    def found(
        self, at_the_end: list[Sending], built: Collection[Relation], reused: Collection[Relation]
    ) -> Iterator[tuple[str, Finish]]:
        context = self._context
        # Not a reused table that only run hooks reach: they reach it in every run, and reading it costs.
        intact = {*built, *(self._of_relation.keys() & reused)}
        self._note_run_hooks(at_the_end)
        guarded = {r for r, touches in self._of_relation.items() if any(it.guarded for it in touches)}
        touched = {}
        for relation in intact | guarded if self._of_relation or self._of_schema or self._of_any else ():
            trace = context.history.last(key_of(relation))
            touches = self._touches(relation, trace) if trace else ()
            if trace and touches and all(touch.repeats for touch in touches):
                if relation in intact or self._was_intact(relation, trace):
                    touched[relation] = trace, touches
        context.catalog.written(touched)
        for relation, state in context.states(touched).items():
            (trace, touches), now = touched[relation], output_of(state)
            left = trace.output
            if now.version != left.version or now.all_annotations == left.all_annotations:
                continue
            has_more_than_grants = (now.annotations, now.indexes) != (left.annotations, left.indexes)
            if has_more_than_grants and all(touch.grants_only for touch in touches):
                continue
            earlier = trace.around.finish.by if trace.around.finish else {}
            by = {touch.by: context.graph.finisher(touch.by, trace.unique_id) for touch in touches}
            expected = dict(touch.expected for touch in touches if touch.expected)
            yield key_of(relation), Finish(now.all_annotations, {**earlier, **by}, expected)

    def _note_run_hooks(self, sent: list[Sending]) -> None:
        once = once_in(step for it in sent for step in it.steps)
        for hook, text, steps, guarded in sent:
            script = text_digest(text)
            for step in steps:
                it = step.statement
                touch = _Touch(hook, (it.key, script) if it.key and not guarded else None, guarded=guarded)
                if (it.effect == "unknown" and not it.is_query) or calls_unknown_code(self._context, it):
                    self._of_any.add(touch._replace(grants_only=not guarded))
                for relation in step.targets if _annotates(step) else ():
                    repeats = guarded or it.again != "once" or relation not in once
                    self._of_relation[relation].add(touch._replace(repeats=repeats))
                for name in it.schemas:
                    self._of_schema[name[-1].lower()][it.key] = touch

    def _touches(self, relation: Relation, trace: Trace) -> list[_Touch]:
        sweeps = self._of_schema.get(relation.schema.lower(), {})
        others = (touch for key, touch in sweeps.items() if not has_statement(trace, key))
        return [*self._of_relation.get(relation, ()), *others, *self._of_any]

    def _was_intact(self, relation: Relation, trace: Trace) -> bool:
        """By what this run read before its end, as when `dbt test` adds the keys that it has proved."""
        finish, had = trace.around.finish, output_of(self._context.state(relation)).all_annotations
        return had in (trace.output.all_annotations, finish and finish.annotations)


def _annotates(step: Step) -> bool:
    return step.statement.effect == "annotates" and step.statement.part != "upkeep"
