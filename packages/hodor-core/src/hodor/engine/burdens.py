"""Notes on each relation what other nodes' hooks, and the run hooks, have hung on it in this run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hodor.api.values import Relation
from hodor.model.around import ONLY_ONCE, RUN_HOOKS
from hodor.model.effects import Effects
from hodor.model.kind import kind_named
from hodor.model.node import Node
from hodor.observe.context import Context
from hodor.observe.dependents import Load, Script, loads
from hodor.observe.effects import runs_code
from hodor.observe.run_hooks import Sending, names
from hodor.state.history import key_of

Burden = tuple[str, dict[str, str]]
"""A node's key, and what its trace `carries` now."""


class Burdens:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._of_nodes: list[Script] = []

    def after_node(self, node: Node, effects: Effects) -> Iterator[Burden]:
        """At once, as an interrupted run has no end."""
        context = self._context
        if not context.names.rules.queries.binds_views or not (effects.steps or node.method.has_foreign_keys):
            return iter(())
        parents = frozenset(parent.relation for parent in node.parents)
        is_renewed = not (node.kind.cumulative or node.policy.execute_hooks_on_any_reuse)
        script = Script(
            node.unique_id,
            effects.steps,
            renewed=node.relation if is_renewed else None,
            referenced=parents if node.method.has_foreign_keys else frozenset(),
        )
        self._of_nodes.append(script)
        found = list(loads(context, [script]))
        for text in node.hooks.all if effects.unknown else ():
            if any(runs_code(context, it) and it.again != "same" for it in context.analysis.script(text)[1]):
                found += (Load(it, node.unique_id, True) for it in parents if names(text, it.name))
        return self._burdens(found)

    def after_run(self, at_the_start: Iterable[Sending], at_the_end: Iterable[Sending]) -> Iterator[Burden]:
        first, last = (
            [Script(RUN_HOOKS, it.steps, guarded=it.guarded) for it in sent]
            for sent in (at_the_start, at_the_end)
        )
        binds = self._context.names.rules.queries.binds_views
        return self._burdens(loads(self._context, [*first, *self._of_nodes, *last]) if binds else ())

    def _burdens(self, found: Iterable[Load]) -> Iterator[Burden]:
        makers: dict[Relation, dict[str, bool]] = defaultdict(lambda: defaultdict(bool))
        for relation, maker, counts in found:
            makers[relation][maker] |= counts
        for relation, by in makers.items():
            trace = self._context.history.last(key_of(relation))
            # A build in place clears nothing away.
            if trace and not kind_named(trace.notes.kind).cumulative:
                carries = dict(trace.around.carries)
                for maker, counts in by.items():
                    if counts:
                        carries[maker] = ONLY_ONCE
                    elif maker not in carries:
                        carries[maker] = self._context.graph.finisher(maker, trace.unique_id)
                yield key_of(relation), carries
