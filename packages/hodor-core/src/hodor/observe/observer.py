"""From a node to its `Observation`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from hodor.api.values import Function, Missing, RelationState, Table, View
from hodor.model.causes import A_HOOK, Cause, Why
from hodor.model.hashing import digest, text_digest
from hodor.model.node import Node
from hodor.model.observation import Analyses, Caveats, Code, Effects, Input, Observation, Output, Provenance
from hodor.model.query import Query
from hodor.model.trace import Trace
from hodor.observe.context import Context
from hodor.observe.effects import effects_of
from hodor.observe.inputs import Inputs
from hodor.observe.reads import Reads


def output_of(state: RelationState) -> Output:
    if isinstance(state, Table):
        return Output(True, state.version, "", state.annotations, state.grants, write_mark=state.write_mark)
    if isinstance(state, View):
        version = text_digest(state.definition)
        return Output(True, version, "", state.annotations, state.grants, digest(state.columns))
    return Output(not isinstance(state, Missing), None, getattr(state, "why", ""))


class Observer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._inputs = Inputs(context)
        self._reads = Reads(context, self._inputs)

    def observe(self, node: Node, last: Trace | None) -> Observation:
        """`last` only spares the analysis of text that it has seen."""
        context, text = self._context, node.text
        at_ms = context.clock.now_ms()
        context.analysis.recall(last)
        query = context.analysis.of_node(node, last) if text.sql and not node.unsupported else None
        code = Code(
            hash=self._code_hash(node, query) if query else text.hash,
            config_hash=digest(node.config.values, context.session_hash),
            text_hash=text.hash,
            own_text_hash=text.own_hash,
            ephemerals_hash=text.ephemerals_hash,
            query=query,
        )
        effects, obstacle = self._effects(node)
        if node.partial:
            return Observation(node, at_ms, code, caveats=Caveats(obstacle), effects=effects)

        output = self.output(node)
        resolved = self._inputs.resolve(query) if query else None
        if resolved and effects.defines:
            # A temporary function is in no catalog. Its text is config, and what it reads is counted.
            own = {name: Function() for name in effects.defines if resolved.functions.get(name, True) is None}
            resolved = resolved._replace(functions={**resolved.functions, **own})
        read = self._reads.of_view if resolved and not node.kind.holds_rows else self._reads.of_rows
        inputs, reach, caveats = read(node, resolved, effects)
        obstacle = caveats.obstacle or obstacle or _hook_obstacle(node, effects, inputs)
        volatile_kinds = frozenset(value.kind for value in reach.volatile)
        return Observation(
            node=node,
            at_ms=at_ms,
            code=code,
            inputs=inputs,
            output=output,
            caveats=caveats._replace(obstacle=obstacle),
            effects=effects,
            provenance=Provenance(reach.identity, reach.recipe, volatile_kinds) if reach.is_known else None,
            analyses=Analyses(reach.analyses, effects.scripts),
            config_digests=partial(self._config_digests, node),
        )

    def output(self, node: Node) -> Output | None:
        if node.relation is None:
            return None
        # On some warehouses, rebuilding a parent drops the foreign keys that point to it.
        read = (
            self._context.catalog.since_last_write if node.method.adds_constraints else self._context.states
        )
        return output_of(read([node.relation])[node.relation])

    def code_when(self, node: Node, *, table_exists: bool) -> str:
        """The code hash that the node would have. Empty if only a run can tell."""
        rendered = self._context.graph.preview(node.unique_id, table_exists=table_exists)
        if rendered is None or rendered.unsupported:
            return ""
        return self._code_hash(rendered, self._context.analysis.query(rendered.text.sql)[1])

    def _effects(self, node: Node) -> tuple[Effects, Cause | None]:
        context = self._context
        hooks = effects_of(context, node.hooks.all, node.relation) if node.hooks.all else Effects()
        if node.hooks.opaque:
            hooks = hooks._replace(unknown=True)
        if not node.text.sent:
            return hooks, None
        sent = effects_of(context, node.text.sent, node.relation, sent=True)
        both = hooks._replace(
            unknown=hooks.unknown or sent.unknown,
            defines=hooks.defines | sent.defines,
            writes=hooks.writes | sent.writes,
            annotates=hooks.annotates | sent.annotates,
            scripts={**hooks.scripts, **sent.scripts},
        )
        if sent.unknown or sent.writes or sent.annotates or sent.session or sent.defines:
            # It may not be committed yet, so no version shows it, and only a build would commit it.
            return both, Cause(Why.TEMPLATE_WRITES, ("a statement in its template",))
        return both, None

    def _config_digests(self, node: Node) -> dict[str, str]:
        digests = {key: digest(value)[:8] for key, value in node.config.values.items()}
        return digests | {"session settings": self._context.session_hash[:8]}

    def _code_hash(self, node: Node, query: Query) -> str:
        ids = {parent.relation: parent.unique_id for parent in node.parents}
        if node.relation:
            ids[node.relation] = node.unique_id
        names = [
            next((ids[r] for r in self._context.meanings(read.name) if r in ids), read.name)
            for read in query.reads
            if read.kind == "relation"
        ]
        return digest(query.shape, names)


def _hook_obstacle(node: Node, effects: Effects, inputs: Mapping[str, Input]) -> Cause | None:
    if node.hooks.opaque:
        return Cause(Why.HOOK_OPAQUE, (A_HOOK,), (node.hooks.opaque,))
    if effects.unknown:
        return Cause(Why.HOOK_WRITES_ANYTHING, (A_HOOK,))
    if not effects.writes:
        return None
    others = effects.writes - {node.relation}
    for name, found in inputs.items():
        if found.relation in others and found.kind != "columns":
            return Cause(Why.HOOK_WRITES_INPUT, (A_HOOK,), (name,))
    if node.policy.execute_hooks_on_any_reuse and node.relation in effects.writes:
        return Cause(Why.HOOK_WRITES_AGAIN, (A_HOOK,))
    return None
