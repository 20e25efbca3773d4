"""From a node to the facts that decide it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from hodor.api.values import Function, Missing, RelationState, Table, View
from hodor.model.hashing import digest, text_digest
from hodor.model.node import Node
from hodor.model.observation import Decision, Facts, Input, Reason, Target, ViewInput
from hodor.model.query import RUN_MARKER, Query, Volatile
from hodor.model.trace import Build
from hodor.observe.context import Context
from hodor.observe.effects import Effects, effects_of
from hodor.observe.inputs import Inputs, Reach, Resolved
from hodor.observe.stamps import Stamps

# A second run brings no row past a strict mark, and some of the same rows past an inclusive one. Only a
# merge is sure to be indifferent to those, and an overwrite is not even indifferent to none.
_SAFE_MARKS = {"append": ("strict",), "delete+insert": ("strict",), "merge": ("strict", "inclusive")}


@dataclass(slots=True)
class Assessment:
    facts: Facts
    last: Build | None
    started_ms: int
    effects: Effects
    reach: Reach = field(default_factory=Reach)
    stamps: frozenset[str] = frozenset()
    """The columns that may differ between a reuse and a build."""
    ignores_volatility: bool = False
    idempotent: bool = True
    """Its shape shows that a second build from the same inputs changes nothing."""


def target_of(state: RelationState) -> Target:
    if isinstance(state, Table):
        return Target(True, state.version, "", state.annotations, state.grants)
    if isinstance(state, View):
        version = text_digest(state.definition)
        return Target(True, version, "", state.annotations, state.grants, digest(state.columns))
    return Target(not isinstance(state, Missing), None, getattr(state, "why", ""))


class Assessor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._inputs = Inputs(context)
        self._stamps = Stamps(context)
        self.user = context.environment.user
        self._session_hash = digest(dict(context.environment.settings))

    def assess(self, node: Node) -> Assessment:
        context = self._context
        started_ms = context.clock.now_ms()
        last = context.history.last(node.key)
        if last and node.kind == "test" and last.test_result is None:
            last = None
        facts = Facts(
            node=node,
            code_hash=node.text_hash,
            config_hash=digest(node.config, self._session_hash),
            config_digests=partial(self._config_digests, node),
        )
        if last is None and context.history.record(node.key):
            facts.no_history_cause = (
                "its last build was partial, or its record is from another version or damaged"
            )
        if node.sql and not node.unsupported:
            facts.query = context.analysis.of_node(node, last)
        effects = effects_of(context, node.hooks, node.relation) if node.hooks else Effects()
        effects.unknown |= bool(node.opaque_hook)
        if node.sent_while_rendering:
            sent = effects_of(context, node.sent_while_rendering, node.relation, sent=True)
            effects.scripts |= sent.scripts
            if sent.unknown or sent.writes or sent.annotates or sent.session or sent.defines:
                # It may not be committed yet, so no version shows it, and only a build would commit it.
                cause = "it changes the warehouse or its session while it renders"
                facts.obstacle = Decision(Reason.UNKNOWN_UPSTREAM, cause, ("a statement in its template",))
                effects.include(sent)
        assessment = Assessment(facts, last, started_ms, effects)
        if node.partial:
            return assessment
        if node.relation:
            # On some warehouses, rebuilding a parent drops the foreign keys that point to it.
            read = context.catalog.since_last_write if node.has_constraints else context.states
            facts.target = target_of(read([node.relation])[node.relation])

        query = self._inputs.resolve(facts.query) if facts.query else None
        if query and effects.defines:
            # A temporary function is in no catalog. Its text is config, and what it reads is counted.
            own = {name: Function() for name in effects.defines if query.functions.get(name, True) is None}
            query = query._replace(functions={**query.functions, **own})
        if query:
            facts.code_hash = self._code_hash(node, query.facts)
        if node.kind == "view" and query:
            self._add_view_inputs(assessment, query)
        else:
            self._add_inputs(assessment, query)
        facts.obstacle = facts.obstacle or _hook_obstacle(assessment)
        return assessment

    def portable_config_hash(self, node: Node) -> str:
        """Without the grants, which a clone gets anew."""
        return digest(
            {key: value for key, value in node.config.items() if key != "grants"}, self._session_hash
        )

    def code_when(self, node: Node, *, table_exists: bool) -> str:
        """The code hash that the node would have. Empty if only a run can tell."""
        rendered = self._context.graph.preview(node.unique_id, table_exists=table_exists)
        if rendered is None or rendered.unsupported:
            return ""
        return self._code_hash(rendered, self._context.analysis.query(rendered.sql)[1])

    def _config_digests(self, node: Node) -> dict[str, str]:
        return {key: digest(value)[:8] for key, value in node.config.items()} | {
            "session settings": self._session_hash[:8]
        }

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

    def _add_view_inputs(self, assessment: Assessment, query: Resolved) -> None:
        """A view holds no rows, so only the columns that it reads matter, and run values rendered into it."""
        facts = assessment.facts
        view_inputs: dict[str, ViewInput] = {}
        for index, read in enumerate(query.facts.reads):
            star = index in query.facts.stars
            columns: tuple[tuple[str, str], ...] | None = None
            if read.kind != "relation" and star:
                # There is no column list to compare, but unchanged content has unchanged columns.
                call = self._inputs.reach(self._inputs.resolve(Query("", reads=(read,))))
                columns = (("*", digest(call.identity)),) if call.is_known else None
            found = [
                ViewInput(getattr(s, "columns", None), star, r) for r, s in query.relations[index].items()
            ]
            for entry in found or [ViewInput(columns, star)]:
                name = str(entry.relation or ".".join(read.name))
                if star or name not in view_inputs:
                    view_inputs[name] = entry
        facts.view_inputs = view_inputs
        if query.facts.unreadable:
            cause = f"its SQL cannot be analysed ({query.facts.unreadable})"
            if RUN_MARKER in facts.node.sql:
                facts.obstacle = Decision(Reason.VOLATILE_SQL, f"it holds a run value, and {cause}")
            elif "*" in facts.node.sql:
                facts.obstacle = Decision(Reason.SELECT_STAR_VIEW, f"it may select *, and {cause}")
            # Its declared parents are all that is known of what it reads.
            for relation, state in self._context.states([p.relation for p in facts.node.parents]).items():
                view_inputs[str(relation)] = ViewInput(getattr(state, "columns", None), False, relation)
        rendered = tuple(value for value in query.facts.volatile if value.kind == "run")
        if rendered:
            assessment.reach = self._inputs.reach(self._inputs.resolve(Query("", volatile=rendered)))
            facts.inputs = self._volatile_inputs(assessment, keeps_rows=False)

    def _add_inputs(self, assessment: Assessment, query: Resolved | None) -> None:
        node, inputs, effects = assessment.facts.node, self._inputs, assessment.effects
        reach = assessment.reach = inputs.reach(query, skip=node.relation) if query else Reach()
        expressions = dict(self._context.analysis.query(f"select {text}") for text in node.expressions)
        reach.analyses.update(expressions)
        for facts in (*effects.feeding, *expressions.values()):
            extra = inputs.reach(inputs.resolve(facts), skip=node.relation)
            reach.absorb(extra)
            reach.count_stamps(extra)
        read = {relation for states in query.relations for relation in states} if query else set()
        for parent in node.parents:
            if parent.relation not in read and parent.relation != node.relation:
                declared = inputs.of_relation(parent.relation)
                if declared.is_known:
                    declared.volatile = set()
                    reach.absorb(declared)
                else:
                    reach.code.update(declared.code)
        if query and effects.session:
            for name in (r.name for r in query.facts.reads if r.kind == "relation" and len(r.name) < 3):
                if len(name) == 1 or not self._context.environment.case_sensitive:
                    reach.unknown(
                        ".".join(name), "a hook changes the session, so the name may mean another table"
                    )

        marks = self._self_reads(node, query)
        reads_itself = bool(marks) or any(
            i.relation == node.relation for i in reach.inputs.values() if i.relation
        )
        assessment.idempotent = _is_idempotent(node, marks, reads_itself, node.relation in effects.writes)
        assessment.facts.inputs = {
            **reach.inputs,
            **reach.code,
            **self._volatile_inputs(assessment, keeps_rows=set(marks) == {"strict"}),
        }

    def _self_reads(self, node: Node, query: Resolved | None) -> list[str | None]:
        """For each place where the node reads its own relation, the kind of high-water mark, if it is one."""
        if query is None:
            return []
        return [
            query.facts.watermarks.get(index)
            for index, read in enumerate(query.facts.reads)
            if read.kind == "relation" and node.relation in self._context.meanings(read.name)
        ]

    def _volatile_inputs(self, assessment: Assessment, *, keeps_rows: bool) -> dict[str, Input]:
        node, reach = assessment.facts.node, assessment.reach
        if not reach.volatile and not reach.stamps:
            return {}
        mode = node.policy.evaluate_volatile_sql
        if mode == "false":
            assessment.ignores_volatility = True
            return {}
        counted: list[tuple[Volatile, str]] = [(value, "") for value in reach.volatile]
        for stamp in reach.stamps:
            assessment.stamps |= stamp.columns
            if stamp.value and (mode == "true" or (stamp.value.kind == "run" and node.computes_on_run_start)):
                counted.append((stamp.value, ""))
            elif stamp.value and not node.unsupported:
                user = self._stamps.user(node, stamp.columns, is_date=stamp.is_date, keeps_rows=keeps_rows)
                if user:
                    columns = ", ".join(sorted(stamp.columns))
                    counted.append((stamp.value, f" in {columns} (used by {user})"))
        versions: dict[str, set[str]] = {}
        for value, use in counted:
            version = self._context.clock.version(
                value, node.run_dates, own_session=assessment.effects.session
            )
            versions.setdefault(
                f"{value.name}(){use}" if value.kind != "run" else value.name + use, set()
            ).add(version)
        return {name: Input("volatile", ", ".join(sorted(found))) for name, found in sorted(versions.items())}


def _is_idempotent(node: Node, marks: list[str | None], reads_itself: bool, hook_writes_it: bool) -> bool:
    if node.kind not in ("incremental", "snapshot"):
        return not reads_itself
    if hook_writes_it:
        return False
    if not reads_itself:
        return node.kind == "snapshot" or node.strategy in ("merge", "delete+insert", "overwrite")
    safe = _SAFE_MARKS.get(node.strategy, ())
    return bool(marks) and all(mark in safe for mark in marks)


def _hook_obstacle(assessment: Assessment) -> Decision | None:
    node, effects = assessment.facts.node, assessment.effects
    if node.opaque_hook:
        return Decision(Reason.UNKNOWN_UPSTREAM, node.opaque_hook, ("a hook",))
    if effects.unknown:
        return Decision(
            Reason.UNKNOWN_UPSTREAM, "a hook runs a statement that may write anything", ("a hook",)
        )
    if not effects.writes:
        return None
    others = effects.writes - {node.relation}
    if loaded := [name for name, found in assessment.facts.inputs.items() if found.relation in others]:
        return Decision(Reason.UNKNOWN_UPSTREAM, f"a hook writes its input {loaded[0]}", ("a hook",))
    if node.policy.execute_hooks_on_any_reuse and node.relation in effects.writes:
        cause = "its hooks write it, and would do so a second time on a reuse (execute_hooks_on_any_reuse)"
        return Decision(Reason.NOT_SETTLED, cause, ("a hook",))
    return None
