"""Walks expressions: which values they pass on, which they compute on, and what they call."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from sqlglot import exp

from hodor.model.query import RUN_MARKER, Read
from hodor.sql import days, volatility
from hodor.sql.flow import NOTHING, Column, Input, Origins, Peak, Rows, Tick
from hodor.sql.scope import Scope
from hodor.sql.tokens import Unreadable
from hodor.sql.walk import Walk, dotted_path, start_of
from hodor.sql.words import WIDENING, words

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values, exp.Pivot)
_DATE = exp.DataType(this=exp.DType.DATE)
_TEXTS = frozenset({exp.Literal, exp.RawString, exp.ByteString, exp.UnicodeString, exp.National})
_NILADIC: dict[type[exp.Expr], str] = {
    exp.CurrentCatalog: "current_catalog",
    exp.CurrentDatabase: "current_database",
    exp.CurrentDate: "current_date",
    exp.CurrentDatetime: "current_datetime",
    exp.CurrentRole: "current_role",
    exp.CurrentSchema: "current_schema",
    exp.CurrentTime: "current_time",
    exp.CurrentTimestamp: "current_timestamp",
    exp.CurrentUser: "current_user",
    exp.Localtime: "localtime",
    exp.Localtimestamp: "localtimestamp",
    exp.NextValueFor: "nextval",
    exp.SessionUser: "session_user",
    exp.Systimestamp: "systimestamp",
}
_STEPS = frozenset({exp.Add, exp.Sub, exp.Extract, exp.AtTimeZone})
_PATHS = frozenset({exp.Column, exp.Dot, exp.Identifier, exp.Star})
_CASTS = frozenset({exp.Cast, exp.TryCast})
_WHOLE_MARKER = re.compile(rf"{RUN_MARKER}started_at_\w*__")


def run_values(text: str) -> list[str]:
    """The names of the run values whose placeholders are in that text."""
    rests = text.split(RUN_MARKER)[1:]
    return ["invocation_id" if rest.startswith("id_") else "run_started_at" for rest in rests]


def is_constant(node: exp.Expr) -> bool:
    while isinstance(node, (exp.Cast, exp.Paren, exp.Neg)):
        node = node.this
    return isinstance(node, exp.Literal)


class ExpressionWalk(Walk, ABC):
    @abstractmethod
    def query(self, node: exp.Expr, scope: Scope, named: bool = True) -> Rows:
        """Walk a query. `named` is false where the names of its columns cannot matter."""

    def stray(self, node: exp.Expr, scope: Scope) -> None:
        """Meet a table or a statement in a place where a query has none."""
        raise Unreadable(f"it has a {node.key} clause in a place that hodor does not understand")

    def compute(self, node: exp.Expr, scope: Scope) -> None:
        """Walk an expression whose value is computed on. A loop, as chains of operators can be long."""
        pending = [node]
        while pending:
            origins = self._visit(pending.pop(), scope, pending)
            if origins:
                self.ledger.compute(origins)

    def compute_args(self, node: exp.Expr, scope: Scope, done: frozenset[str]) -> None:
        """Walk every part of a node but those that are `done`, so that none can be overlooked."""
        for key, value in node.args.items():
            if value and key not in done:
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, exp.Expr):
                        self.compute(child, scope)

    def value(self, node: exp.Expr, scope: Scope) -> Origins:
        """Walk an expression, and give what it passes on."""
        pending: list[exp.Expr] = []
        origins = self._visit(node, scope, pending)
        for part in reversed(pending):
            self.compute(part, scope)
        return origins

    def _visit(self, node: exp.Expr, scope: Scope, pending: list[exp.Expr]) -> Origins:
        """Give what a node passes on, and add the parts that it computes on to `pending`."""
        kind = type(node)
        if kind in _PATHS:
            return self._path(node, scope, pending)
        if kind in _TEXTS:
            return self._literal(node)
        if kind is exp.Anonymous:
            return self._call(node, scope, pending)
        if kind is exp.Paren:
            return self.value(node.this, scope)
        if kind in _CASTS and node.args.get("to") and not node.args.get("format"):
            pending.extend(part for part in node.iter_expressions() if part is not node.this)
            return self._cast(self.value(node.this, scope), node.args["to"], kind is exp.TryCast)
        if kind in _STEPS and (step := days.operator_step(node)):
            return self._step(step, list(node.iter_expressions()), scope, pending)
        if kind is exp.Is and type(node.expression) is exp.Null:
            return self._null_check(node.this, scope)
        if isinstance(node, QUERIES):
            return self._subquery(node, scope)
        if kind is exp.Exists and isinstance(node.this, QUERIES):
            self.ledger.drop_guard(self.query(node.this, scope, named=False))
            return NOTHING
        if kind in _NILADIC:
            pending.extend(node.iter_expressions())
            name = _NILADIC[kind]
            return self.ledger.volatile(
                name, self.grammar.volatile.by_name.get(name) or volatility.ANY_DIALECT[name]
            )
        self._other(node, scope, pending)
        return NOTHING

    def _other(self, node: exp.Expr, scope: Scope, pending: list[exp.Expr]) -> None:
        if isinstance(node, _NOTABLE):
            if isinstance(node, _STRAYS):
                return self.stray(node, scope)
            if isinstance(node, (exp.PropertyEQ, exp.Kwarg)) and isinstance(node.this, exp.Identifier):
                self.note(node.this)
                return pending.append(node.expression)
            self._notable(node, scope)
        return pending.extend(node.iter_expressions(reverse=True))

    def _notable(self, node: exp.Expr, scope: Scope) -> None:
        if isinstance(node, exp.Window):
            scope.windowed = True
        elif isinstance(node, exp.TableSample):
            self.ledger.volatile("tablesample", volatility.RANDOM)
        elif isinstance(node, (exp.PositionalColumn, exp.Columns)):
            self.all_columns(scope)
        elif isinstance(node, (exp.Unnest, exp.Explode, exp.Aliases)):
            scope.widenings += 1
        elif isinstance(node, exp.JSONPathKey):
            self.unplaced_names.add(str(node.this).lower())
        elif isinstance(node, exp.DataType):
            self.note_type(node.args.get("kind"))
        elif isinstance(node, exp.In):
            if isinstance(node.parent, exp.Pivot):
                self.note_type(node.args.get("field"))  # An enum, whose labels become the columns.
            if node.args.get("field") and not self.grammar.knows_scopes:
                raise Unreadable("IN is followed by a name, which may be a table's")
        elif isinstance(node, _VARIABLES) and self.rules.queries.variables:
            raise Unreadable("it uses a variable or a parameter")

    def all_columns(self, scope: Scope) -> None:
        scope.widenings += 1
        for source in scope.sources:
            self.ledger.compute_items(source.rows.items)

    def _path(self, node: exp.Expr, scope: Scope, pending: list[exp.Expr]) -> Origins:
        parts = dotted_path(node)
        if parts is None:
            if type(node) is exp.Dot and type(node.expression) is exp.Anonymous:
                return self._call(node.expression, scope, pending, qualifier=node.this)
            if type(node) is exp.Dot and type(node.expression) is exp.Identifier:
                self.note(node.expression)
                pending.append(node.this)
            else:
                pending.extend(node.iter_expressions(reverse=True))
            return NOTHING
        star = parts[-1]
        if type(star) is not exp.Star:
            return self.column(parts, scope)
        pending.extend(star.iter_expressions())
        if len(parts) == 1:
            self.all_columns(scope)
            return NOTHING
        scope.widenings += 1
        path = tuple([self.note(part) for part in parts[:-1]])
        found = self.qualifier(parts, path, scope)
        for source, length in found:
            if length == len(path):
                self.ledger.compute_items(source.rows.items)
            else:
                self.ledger.compute(self.find(self.column_name(path[length]), [source]))
        for part in () if found else path:
            self.ledger.compute(self.unqualified(part, scope))
        if not found and self.rules.queries.names_subqueries:
            self.all_columns(scope)
        return NOTHING

    def _literal(self, node: exp.Expr) -> Origins:
        text = node.this
        if not isinstance(text, str) or node.args.get("is_string") is False:
            return NOTHING
        if RUN_MARKER in text:
            self.markers_at.add(start_of(node))
            names = run_values(text)
            is_time = len(names) == 1 and self.rules.volatility.dates and _WHOLE_MARKER.fullmatch(text)
            spelling = volatility.Spelling("run", "text" if is_time else "other")
            return NOTHING.union(*(self.ledger.volatile(name, spelling) for name in names))
        if self.rules.volatility.literals and (clock := volatility.clock_literal(text)):
            if isinstance(node.parent, (exp.Like, exp.ILike)):
                return NOTHING
            return self.ledger.volatile(
                clock[0], clock[1] if self.rules.volatility.dates else volatility.CLOCK
            )
        return NOTHING

    def _call(
        self, node: exp.Expr, scope: Scope, pending: list[exp.Expr], qualifier: exp.Expr | None = None
    ) -> Origins:
        name, arguments = node.name.lower(), node.expressions
        built_in = qualifier is None
        if qualifier is not None:
            schema = dotted_path(qualifier)
            built_in = [self.note(part) for part in schema or ()] in self.grammar.built_in_schemas
            if schema is None or self.rules.functions.methods_and_lambdas:
                pending.append(qualifier)  # It may be the receiver of a method.
        start = start_of(node)
        if start is None:
            raise Unreadable("sqlglot lost the place of a function")
        self.calls[start] = (name, qualifier is not None and dotted_path(qualifier) is not None)
        if built_in and (passed := self._transparent_call(name, arguments, scope, pending)) is not None:
            return passed
        pending.extend(reversed(arguments))
        if name in WIDENING:
            scope.widenings += 1
        elif name in words(self.rules.functions.column_pickers):
            self.all_columns(scope)
            # Inside another expression, the names of the new columns can spell out their table's.
            self.keeps_everything |= not isinstance(node.parent, (exp.Select, exp.Alias))
        elif name in words(self.rules.functions.name_revealers):
            self.keeps_everything = True
        elif name == "identifier" and self.rules.queries.variables:
            self.keeps_everything = self.ledger.lost = True
            self.add_read(Read((name,), "function"), start)
        spelling = self.grammar.volatile.of_call(name, len(arguments))
        if spelling is None:
            return NOTHING
        if not built_in:
            spelling = spelling._replace(computed=True)
        return self.ledger.volatile(name, spelling)

    def _transparent_call(
        self, name: str, arguments: list[exp.Expr], scope: Scope, pending: list[exp.Expr]
    ) -> Origins | None:
        """Walk a call that does less than compute on all its arguments. None if it is not one."""
        if name == "count" and len(arguments) == 1:
            only = arguments[0]
            if type(only) is exp.Star and not any(only.args.values()):
                return NOTHING
            return self._null_check(only, scope)
        if name == "date" and len(arguments) == 1:
            return self._cast(self.value(arguments[0], scope), _DATE, may_fail=False)
        if name in ("coalesce", "ifnull", "nvl") and len(arguments) == 2 and is_constant(arguments[1]):
            pending.append(arguments[1])
            return self._only_a_peak(self.value(arguments[0], scope))
        if step := days.call_step(name, arguments, self.rules.dates):
            return self._step(step, arguments, scope, pending)
        return None

    def _only_a_peak(self, origins: Origins) -> Origins:
        if len(origins) == 1 and isinstance(next(iter(origins)), Peak):
            return origins
        self.ledger.compute(origins)
        return NOTHING

    def _null_check(self, node: exp.Expr, scope: Scope) -> Origins:
        origins = self.value(node, scope)
        fallible = isinstance(node.unnest(), exp.Cast)
        self.ledger.compute(origin for origin in origins if fallible or isinstance(origin, Peak))
        return NOTHING

    def _cast(self, origins: Origins, to: exp.Expr, may_fail: bool) -> Origins:
        if may_fail and to.this not in exp.DataType.TEMPORAL_TYPES | exp.DataType.TEXT_TYPES:
            self.ledger.compute(origins)
            return NOTHING
        cast: list[Input | Tick] = []
        for origin in origins:
            if isinstance(origin, Tick):
                cast.append(days.cast_tick(origin, to, self.rules.dates))
            elif isinstance(origin, Input):
                cast.append(origin._replace(as_date=True) if to.this is exp.DType.DATE else origin)
            else:
                self.ledger.compute([origin])
        return frozenset(cast)

    def _step(self, step: days.Step, parts: list[exp.Expr], scope: Scope, pending: list[exp.Expr]) -> Origins:
        ticks = []
        for part in parts:
            if not any(part is operand for operand in step.operands):
                pending.append(part)
                continue
            for origin in self.value(part, scope):
                if isinstance(origin, Tick):
                    ticks.append(step.apply(self.ledger.derive(origin)))
                else:
                    self.ledger.compute([origin])
        return frozenset(ticks)

    def _subquery(self, node: exp.Expr, scope: Scope) -> Origins:
        rows = self.query(node, scope, named=False)
        self.ledger.drop_guard(rows)
        if len(rows.items) == 1 and isinstance(rows.items[0], Column):
            return self._only_a_peak(rows.items[0].origins)
        self.ledger.consume(rows)
        return NOTHING


_VARIABLES = (exp.Parameter, exp.Placeholder, exp.SessionParameter)
_STRAYS = (
    *(exp.Table, exp.From, exp.Join, exp.Lateral, exp.With, exp.Into, exp.Command, exp.QueryTransform),
    *(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Describe, exp.Summarize, exp.Show),
)
_NOTABLE = (
    *_STRAYS,
    *_VARIABLES,
    *(exp.PropertyEQ, exp.Kwarg, exp.Window, exp.TableSample, exp.PositionalColumn, exp.Columns),
    *(exp.Unnest, exp.Explode, exp.Aliases, exp.JSONPathKey, exp.In, exp.DataType),
)
