"""A node's inputs: those of its query, of its hooks and config, and the values that change by themselves."""

from __future__ import annotations

from typing import NamedTuple

from hodor.model.causes import Cause, Why
from hodor.model.hashing import digest
from hodor.model.node import Node
from hodor.model.observation import Caveats, Columns, Effects, Input
from hodor.model.query import RUN_MARKER, Query, Volatile
from hodor.observe.context import Context
from hodor.observe.inputs import Inputs, Resolved
from hodor.observe.reach import Reach
from hodor.observe.stamps import Stamps

# A second run brings no row past a strict mark, and some of the same rows past an inclusive one. Only a
# merge is sure to be indifferent to those, and an overwrite is not even indifferent to none.
_SAFE_MARKS = {"append": ("strict",), "delete+insert": ("strict",), "merge": ("strict", "inclusive")}


class Reading(NamedTuple):
    inputs: dict[str, Input]
    reach: Reach
    caveats: Caveats


class Reads:
    def __init__(self, context: Context, inputs: Inputs) -> None:
        self._context, self._inputs = context, inputs
        self._stamps = Stamps(context)

    def of_view(self, node: Node, resolved: Resolved | None, effects: Effects) -> Reading:
        """Only the columns that it reads matter, and run values rendered into it."""
        assert resolved is not None
        query, inputs, obstacle = resolved.query, {}, None
        for index, read in enumerate(query.reads):
            star = index in query.stars
            columns: Columns | None = None
            if read.kind != "relation" and star:
                # There is no column list to compare, but unchanged content has unchanged columns.
                call = self._inputs.of_query(Query("", reads=(read,)))
                columns = (("*", digest(call.identity)),) if call.is_known else None
            for relation, state in resolved.relations[index].items() or [(None, None)]:
                listed = getattr(state, "columns", columns)
                name = str(relation or ".".join(read.name))
                if star or name not in inputs:
                    inputs[name] = Input("columns", None, None, listed, relation, all_columns=star)
        if query.unreadable:
            if RUN_MARKER in node.text.sql:
                obstacle = Cause(Why.RUN_VALUE_POSSIBLE, details=(query.unreadable,))
            elif "*" in node.text.sql:
                obstacle = Cause(Why.STAR_POSSIBLE, details=(query.unreadable,))
            # Its declared parents are all that is known of what it reads.
            for parent, state in self._context.states([p.relation for p in node.parents]).items():
                inputs[str(parent)] = Input("columns", None, None, getattr(state, "columns", None), parent)
        rendered = tuple(value for value in query.volatile if value.kind == "run")
        reach = self._inputs.of_query(Query("", volatile=rendered)) if rendered else Reach()
        volatile, caveats = self._volatile(node, reach, effects, keeps_rows=False)
        return Reading(inputs | volatile, reach, caveats._replace(obstacle=obstacle))

    def of_rows(self, node: Node, resolved: Resolved | None, effects: Effects) -> Reading:
        context, inputs = self._context, self._inputs
        reach = inputs.reach(resolved, skip=node.relation) if resolved else Reach()
        expressions = dict(context.analysis.query(f"select {text}") for text in node.config.expressions)
        reach.analyses.update(expressions)
        for query in (*effects.feeding, *expressions.values()):
            extra = inputs.of_query(query, skip=node.relation)
            reach.absorb(extra)
            reach.count_stamps(extra)
        read = {relation for states in resolved.relations for relation in states} if resolved else set()
        for parent in node.parents:
            if parent.relation not in read and parent.relation != node.relation:
                declared = inputs.of_relation(parent.relation)
                if declared.is_known:
                    declared.volatile = set()
                    reach.absorb(declared)
                else:
                    reach.code.update(declared.code)
        if resolved and effects.session:
            for name in (r.name for r in resolved.query.reads if r.kind == "relation" and len(r.name) < 3):
                if len(name) == 1 or not context.environment.case_sensitive:
                    reach.unknown(
                        ".".join(name), "a hook changes the session, so the name may mean another table"
                    )

        marks = self_reads(context, node, resolved.query if resolved else None)
        reads_itself = bool(marks) or any(
            i.relation == node.relation for i in reach.inputs.values() if i.relation
        )
        idempotent = _is_idempotent(node, marks, reads_itself, node.relation in effects.writes)
        volatile, caveats = self._volatile(node, reach, effects, keeps_rows=set(marks) == {"strict"})
        return Reading(reach.inputs | reach.code | volatile, reach, caveats._replace(idempotent=idempotent))

    def _volatile(
        self, node: Node, reach: Reach, effects: Effects, *, keeps_rows: bool
    ) -> tuple[dict[str, Input], Caveats]:
        if not reach.volatile and not reach.stamps:
            return {}, Caveats()
        mode = node.policy.evaluate_volatile_sql
        if mode == "false":
            return {}, Caveats(ignores_volatility=True)
        counted: list[tuple[Volatile, str]] = [(value, "") for value in reach.volatile]
        for value, columns, is_date in reach.stamps:
            if value and (mode == "true" or (value.kind == "run" and node.text.computes_on_run_start)):
                counted.append((value, ""))
            elif value and not node.unsupported:
                if user := self._stamps.user(node, columns, is_date=is_date, keeps_rows=keeps_rows):
                    counted.append((value, f" in {', '.join(sorted(columns))} (used by {user})"))
        versions: dict[str, set[str]] = {}
        for value, use in counted:
            version = self._context.clock.version(value, node.text.run_dates, own_session=effects.session)
            versions.setdefault(value.name + "()" * (value.kind != "run") + use, set()).add(version)
        inputs = {
            name: Input("volatile", ", ".join(sorted(found))) for name, found in sorted(versions.items())
        }
        return inputs, Caveats(stamps=frozenset(column for stamp in reach.stamps for column in stamp.columns))


def self_reads(context: Context, node: Node, query: Query | None) -> list[str | None]:
    """For each place where the node reads its own relation, the kind of high-water mark, if it is one."""
    if query is None or node.relation is None:
        return []
    return [query.watermarks.get(index) for index in context.reads_of(query, node.relation)]


def _is_idempotent(node: Node, marks: list[str | None], reads_itself: bool, hook_writes_it: bool) -> bool:
    strategy = node.config.strategy
    if not node.kind.keeps_rows:
        return not reads_itself
    if hook_writes_it:
        return False
    if not reads_itself:
        return node.kind.keeps_history or strategy in ("merge", "delete+insert", "overwrite")
    return bool(marks) and all(mark in _SAFE_MARKS.get(strategy, ()) for mark in marks)
