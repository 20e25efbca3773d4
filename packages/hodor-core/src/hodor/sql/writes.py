"""Walks the statements that sqlglot parses well: queries, and those that write rows."""

from __future__ import annotations

from typing import Literal

from sqlglot import exp

from hodor.model.query import Name, Statement, Volatile
from hodor.sql.audit import audit
from hodor.sql.flow import Rows, unknown_rows
from hodor.sql.queries import QueryWalk
from hodor.sql.reads import named_read
from hodor.sql.scope import Scope
from hodor.sql.tokens import Sql, Unreadable, parse
from hodor.sql.words import words

_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Alter)
_TARGET_ARGS = words("this with_")
_SESSION_FUNCTIONS = words("set_config setseed")


class _StatementWalk(QueryWalk):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self.targets: dict[Name, None] = {}

    def other_query(self, node: exp.Expr, scope: Scope) -> Rows:
        if not isinstance(node, _WRITES) or node.args.get("tables"):
            raise Unreadable("it is a statement that hodor does not understand")
        if isinstance(node, exp.Create) and node.kind not in ("TABLE", "VIEW"):
            raise Unreadable("it creates something that is not a relation")
        scope = Scope(scope)
        self._target(node.this, scope)
        self.compute_args(node, scope, _TARGET_ARGS | {"expression", "using"})
        for source in _listed(node.args.get("using")):
            self.add_source(source, scope)
        for body in _listed(node.args.get("expression")):
            self.ledger.consume(self.query(body, scope))
        return unknown_rows()

    def stray(self, node: exp.Expr, scope: Scope) -> None:
        if isinstance(node, exp.Into):
            self._target(node.this, scope)
        elif isinstance(node, exp.From):
            self.add_source(node.this, scope)
        elif isinstance(node, exp.Table):
            self.add_source(node, scope)
        elif isinstance(node, (exp.Insert, exp.Update)) and isinstance(node.parent, exp.When):
            self.compute_args(node, scope, frozenset())
        else:
            super().stray(node, scope)

    def _target(self, node: exp.Expr, scope: Scope) -> None:
        if isinstance(node, exp.Schema):
            self.compute_args(node, scope, words("this"))
            node = node.this
        parts = node.parts if isinstance(node, exp.Table) else []
        if not parts or not all(isinstance(part, exp.Identifier) for part in parts):
            raise Unreadable("its target is not a name")
        for part in parts:
            self.note(part)
        first, last = (self.token_at[start] for start in self.span(parts))
        target = named_read(self.sql, [(p.name, bool(p.args.get("quoted"))) for p in parts], first, last)
        if target.kind != "relation":
            raise Unreadable("its target is not a relation")
        self.targets[target.name] = None
        self.compute_args(node, scope, words("this db catalog"))


def parsed_statement(sql: Sql, otherwise: Literal["none", "session", "defines"] = "none") -> Statement:
    """Analyse a statement. It has the effect `otherwise` if it writes nothing."""
    walk = _StatementWalk(sql)
    walk.ledger.consume(walk.query(parse(sql), Scope()))
    calls = audit(walk)
    sets = not _SESSION_FUNCTIONS.isdisjoint(calls.functions)
    if sets and walk.targets:
        raise Unreadable("it both writes and changes the session")
    # A hook uses a row id to single out rows, as when it deletes duplicates.
    uses = (use for use in walk.ledger.volatiles() if use.name not in words(sql.rules.volatility.row_ids))
    volatile = (Volatile(use.name, use.kind, use.daily, use.zone) for use in uses)
    return Statement(
        effect="writes" if walk.targets else "session" if sets else otherwise,
        targets=tuple(walk.targets),
        reads=walk.ordered_reads(),
        functions=calls.functions,
        unfamiliar=calls.unfamiliar,
        volatile=tuple(dict.fromkeys(volatile)),
    )


def _listed(value: object) -> list[exp.Expr]:
    return [node for node in (value if isinstance(value, list) else [value]) if isinstance(node, exp.Expr)]
