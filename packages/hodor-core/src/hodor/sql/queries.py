"""Walks whole queries: CTEs, set operations and brackets."""

from __future__ import annotations

from sqlglot import exp

from hodor.sql import watermarks
from hodor.sql.flow import Column, Rest, Rows, unknown_rows
from hodor.sql.scope import Cte, Scope, Source
from hodor.sql.selects import ORDERINGS, SelectWalk
from hodor.sql.sources import AROUND_A_SOURCE
from hodor.sql.tokens import Sql, Unreadable
from hodor.sql.walk import dotted_path, has_only
from hodor.sql.words import words

_INNER = words("with_ this expression expressions").union(ORDERINGS)
_OF_A_SET_OPERATION = words("this expression distinct by_name")
_COPIES_PER_STEP = 32
_OF_A_CTE = words("this alias materialized")


class QueryWalk(SelectWalk):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self._recursion: dict[int, tuple[str, Cte]] = {}

    def query(self, node: exp.Expr, scope: Scope, named: bool = True) -> Rows:
        scope = self.with_ctes(node, scope)
        if isinstance(node, exp.Select):
            return self.select(node, scope, named)
        if isinstance(node, exp.SetOperation):
            return self._modified(node, self._set_operation(node, scope, named), scope, _INNER)
        if isinstance(node, exp.Subquery):
            return self._modified(node, self.query(node.this, scope, named), scope, _INNER)
        if isinstance(node, exp.Values):
            return self._modified(node, self._values(node, scope), scope, _INNER | {"alias"})
        if isinstance(node, exp.Pivot) and node.this is not None:
            inner = Scope(scope)
            self.add_source(node.this, inner)
            self.pivot(node, inner)
            return unknown_rows()
        return self.other_query(node, scope)

    def other_query(self, node: exp.Expr, scope: Scope) -> Rows:
        raise Unreadable("it is not a query, or holds a statement that is not one")

    def derived_table(self, node: exp.Expr, scope: Scope) -> Rows:
        inner = self.with_ctes(node, scope)
        rows = self._values(node, inner) if isinstance(node, exp.Values) else self.query(node.this, inner)
        return self._modified(node, rows, inner, _INNER | AROUND_A_SOURCE)

    def with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if not clause:
            return outer
        scope = Scope(outer)
        recursive = bool(clause.args.get("recursive"))
        ctes = [(cte, self._declare_cte(cte)) for cte in clause.expressions]
        if self.rules.queries.scopes != "standard":
            scope.later_ctes.update(named for _, named in ctes)
        elif recursive:
            scope.ctes.update(named for _, named in ctes)
        for definition, (name, cte) in ctes:
            if not recursive:
                scope.later_ctes.pop(name, None)
            self._define_cte(
                definition, name, cte, scope, recursive and self.rules.queries.scopes != "standard"
            )
            earlier = scope.ctes.get(name, cte)
            if earlier is not cte:
                earlier.symbol.pinned = cte.symbol.pinned = True
            scope.ctes[name] = cte
        if clause.args.get("search"):
            self.ledger.lost = True
        self.compute_args(clause, scope, words("expressions"))
        return scope

    def _declare_cte(self, node: exp.Expr) -> tuple[str, Cte]:
        identifier = node.args["alias"].this
        self.cte_symbols.append(symbol := self.declare(identifier))
        return self.note(identifier), Cte(symbol)

    def _define_cte(self, node: exp.Expr, name: str, cte: Cte, scope: Scope, recursive: bool) -> None:
        body = node.this
        while isinstance(body, exp.Subquery) and has_only(body, words("this")):
            body = body.this
        if recursive and isinstance(body, exp.Union):
            # Only the last branch sees the CTE. Before it, the name is a table's.
            self._recursion[id(body)] = (name, cte)
            if any(inner.alias.lower() == name.lower() for inner in body.ctes):
                raise Unreadable("a recursive CTE holds another of the same name")
        rows = self.query(body, scope)
        columns = node.args["alias"].args.get("columns")
        if columns:
            rows = self.rename_columns(rows, columns)
        if not has_only(node, _OF_A_CTE):
            self.compute_args(node, scope, _OF_A_CTE)
            cte.recursive = True
        if cte.recursive:
            self.ledger.consume(rows)
            rows = Rows(rows.items, rows.ordered)
        cte.rows = rows

    def _set_operation(self, node: exp.Expr, scope: Scope, named: bool) -> Rows:
        """A loop, as a long chain of unions is a tree as deep."""
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and has_only(chain[-1].this, _OF_A_SET_OPERATION):
            chain.append(chain[-1].this)
        named = named or any(link.args.get("by_name") or link.args.get("order") for link in chain)
        rows = self.query(chain[-1].this, scope, named)
        for link in reversed(chain):
            by_name = bool(link.args.get("by_name"))
            recursion = self._recursion.get(id(link))
            inner = Scope(scope, ctes=dict([recursion])) if recursion else scope
            right = self.query(link.expression, inner, by_name)
            rows = self._combine(link, rows, right, by_name)
        return rows

    def _combine(self, node: exp.Expr, left: Rows, right: Rows, by_name: bool) -> Rows:
        is_union = isinstance(node, exp.Union)
        guard = watermarks.guard_of_union(left, right, by_name) if is_union else None
        if guard is None:
            self.ledger.drop_guard(left)
            self.ledger.drop_guard(right)
        if not is_union or node.args.get("distinct"):
            self.ledger.compute_items(left.items)
            self.ledger.compute_items(right.items)
        self.ledger.spend(len(left.items) + len(right.items))
        if by_name:
            return Rows(list(dict.fromkeys(left.items + right.items)), ordered=False, guard=guard)
        # Columns pair up by place, which is known from either end up to the first `*` over a read.
        items, unpaired = list(left.items), dict(enumerate(right.items))
        ends = ((left.leading(), right.leading(), False), (left.trailing(), right.trailing(), True))
        for ours, theirs, backwards in ends:
            for place, (our, their) in enumerate(zip(ours, theirs, strict=False)):
                if unpaired.pop(len(right.items) - 1 - place if backwards else place, None) is not None:
                    self.ledger.spend(len(our.origins) // _COPIES_PER_STEP)
                    items[~place if backwards else place] = Column(our.name, our.origins | their.origins)
        self.ledger.compute_items(list(unpaired.values()))
        self.ledger.stars.update(i.read for i in items if isinstance(i, Rest) and i.read is not None)
        return Rows(items, left.ordered, guard)

    def _values(self, node: exp.Expr, scope: Scope) -> Rows:
        for row in node.expressions:
            self.compute(row, scope)
        return unknown_rows()

    def _modified(self, node: exp.Expr, rows: Rows, scope: Scope, done: frozenset[str]) -> Rows:
        """Walk the clauses, such as ORDER BY and LIMIT, that follow brackets or a set operation."""
        if has_only(node, (done | _OF_A_SET_OPERATION).difference(ORDERINGS)):
            return rows
        result = Scope(scope, sources=[Source(rows)])
        for clause in filter(None, map(node.args.get, ORDERINGS)):
            self.keys(clause, rows, result)
            # Anything but an output's name reaches into the branches.
            for column in clause.find_all(exp.Column):
                is_output = len(dotted_path(column) or ()) == 1 and column.name.lower() in rows.names()
                self.ledger.lost |= not is_output and not _is_all_stars(rows)
        self.compute_args(node, result, done)
        if has_only(node, done | _OF_A_SET_OPERATION):
            return rows
        self.ledger.drop_guard(rows)
        return Rows(rows.items, rows.ordered)


def _is_all_stars(rows: Rows) -> bool:
    return all(isinstance(item, Rest) and item.read is not None and not item.without for item in rows.items)
