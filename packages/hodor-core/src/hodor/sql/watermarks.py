"""Recognises a filter by a high-water mark, and follows it to the output.

If every output row has `c > max(R.c)`, and a higher mark only takes rows away, then adding the output
to R leaves nothing for a second run. A `Guard` on some rows says that both still hold for them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from hodor.sql.flow import Column, Guard, Ledger, Peak, Rows
from hodor.sql.scope import Scope, Source
from hodor.sql.tree import dotted_path, has_only, is_constant
from hodor.sql.words import words

_ROW_BY_ROW = words("expressions from_ joins laterals where group having order distinct with_")
_OF_A_PEAK = words("expressions from_")


class Comparison(NamedTuple):
    above: exp.Expr
    below: exp.Expr
    strict: bool


class Mark(NamedTuple):
    """A condition in a WHERE clause that keeps the rows above a peak."""

    comparison: Comparison
    peak: Peak


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, (exp.And, exp.Paren)):
            pending.extend(node.iter_expressions(reverse=True))
        else:
            yield node


def comparison(node: exp.Expr) -> Comparison | None:
    if isinstance(node, (exp.GT, exp.GTE)):
        return Comparison(node.this, node.expression, isinstance(node, exp.GT))
    if isinstance(node, (exp.LT, exp.LTE)):
        return Comparison(node.expression, node.this, isinstance(node, exp.LT))
    return None


def peak_parts(select: exp.Expr) -> tuple[exp.Expr, list[exp.Expr]] | None:
    """For `select [coalesce(] max(c) [, constant)] from t`, the column, and the calls around it."""
    if len(select.expressions) != 1 or not has_only(select, _OF_A_PEAK):
        return None
    node, calls = select.expressions[0].unalias(), []
    if _is_call(node, ("coalesce", "ifnull", "nvl"), 2) and is_constant(node.expressions[1]):
        calls.append(node)
        node = node.expressions[0]
    if isinstance(node, exp.Max) and isinstance(node.this, exp.Column) and not node.expressions:
        return node.this, calls
    if _is_call(node, ("max",), 1) and isinstance(node.expressions[0], exp.Column):
        return node.expressions[0], [*calls, node]
    return None


def guard_of_select(select: exp.Expr, scope: Scope, marks: list[Mark], ledger: Ledger) -> Guard | None:
    guarded = [source for source in scope.sources if source.rows.guard]
    if not marks and not guarded:
        return None
    guard = None
    if len(marks) + len(guarded) == 1 and _is_row_by_row(select, scope):
        guard = _own_guard(select, scope, marks[0]) if marks else _passed_guard(select, scope, guarded[0])
    if guard is None:
        ledger.unmarkable.update(mark.peak.read for mark in marks)
        for source in guarded:
            ledger.drop_guard(source.rows)
    return guard


def guard_of_union(left: Rows, right: Rows, by_name: bool) -> Guard | None:
    if not left.guard or not right.guard or left.guard.peak != right.guard.peak:
        return None
    if by_name:
        columns = left.guard.columns & right.guard.columns
    else:
        pairs: Iterator[tuple[Column, Column]] = zip(left.leading(), right.leading(), strict=False)
        columns = left.guard.columns.intersection(a.name for a, b in pairs if b.name in right.guard.columns)
    return Guard(left.guard.peak, left.guard.strict and right.guard.strict, columns)


def _is_call(node: exp.Expr, names: tuple[str, ...], arguments: int) -> bool:
    return (
        isinstance(node, exp.Anonymous) and node.name.lower() in names and len(node.expressions) == arguments
    )


def _is_row_by_row(select: exp.Expr, scope: Scope) -> bool:
    """Grouping passes: a guarded column that is selected as it is must be a key, so groups go whole."""
    group, distinct = select.args.get("group"), select.args.get("distinct")
    if group and (group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or group.args.get("totals")):
        return False
    return has_only(select, _ROW_BY_ROW) and not scope.windowed and not (distinct and distinct.args.get("on"))


def _path(node: exp.Expr) -> tuple[str, ...]:
    """The parts of a column's name. A quoted one with capitals may be another column, so it is marked."""
    parts = dotted_path(node.unnest()) or ()
    return tuple(p.name if p.args.get("quoted") else p.name.lower() for p in parts)


def _own_guard(select: exp.Expr, scope: Scope, mark: Mark) -> Guard | None:
    path = _path(mark.comparison.above)
    if not path:
        columns = _outputs(select, set(), frozenset(), expression=mark.comparison.above.unnest())
        return Guard(mark.peak, mark.comparison.strict, columns) if columns else None
    if len(path) > 2 or (len(path) == 2 and len(scope.qualified(path[:1])) != 1):
        return None
    qualifiers = {path[:-1]}
    wide = [source for source in scope.sources if not _is_peak(source)]
    if len(wide) == 1:
        qualifiers |= {(), *((source.symbol.name,) for source in wide if source.symbol)}
    # In WHERE a name means the source's column if there is one, and otherwise an alias: don't guess.
    shadowed = any(
        isinstance(item, exp.Alias)
        and item.alias.lower() == path[-1].lower()
        and _path(item.this)[-1:] != path[-1:]
        for item in select.expressions
    )
    if shadowed and len(path) == 1:
        return None
    columns = _outputs(select, qualifiers, frozenset(path[-1:]))
    return Guard(mark.peak, mark.comparison.strict, columns) if columns else None


def _is_peak(source: Source) -> bool:
    items = source.rows.items
    return len(items) == 1 and isinstance(items[0], Column) and any(type(o) is Peak for o in items[0].origins)


def _passed_guard(select: exp.Expr, scope: Scope, source: Source) -> Guard | None:
    guard = source.rows.guard
    if guard is None or not source.preserved:
        return None
    qualifiers: set[tuple[str, ...]] = {(source.symbol.name,)} if source.symbol else set()
    # Beside other sources, a bare name is still this one's or ambiguous, but `*` may hold a namesake.
    columns = _outputs(select, qualifiers | {()}, guard.columns, bare_star=len(scope.sources) == 1)
    return guard._replace(columns=columns) if columns else None


def _outputs(
    select: exp.Expr,
    qualifiers: set[tuple[str, ...]],
    columns: frozenset[str],
    bare_star: bool = True,
    expression: exp.Expr | None = None,
) -> frozenset[str]:
    """The output columns that are surely one of `columns`, unchanged, or that very `expression`."""
    same: set[str] = set()
    other: set[str] = set()
    after_other_star = False
    for item in select.expressions:
        path = _path(item.unalias())
        ours = bool(path) and path[:-1] in qualifiers
        if not path and any(map(_widens, item.walk())):
            after_other_star = True
        elif path[-1:] != ("*",):
            name = item.alias.lower() if isinstance(item, exp.Alias) else "".join(path[-1:]).lower()
            is_kept = (ours and path[-1] in columns) or item.unalias().unnest() == expression
            (same if is_kept and not after_other_star else other).add(name)
        elif ours and (bare_star or len(path) > 1) and not after_other_star:
            star = item if isinstance(item, exp.Star) else item.this
            changed = {name.name.lower() for name in star.find_all(exp.Identifier)}
            same |= {column.lower() for column in columns} - changed
            other |= changed & same
        else:
            # Of two columns with one name, the later may be renamed.
            after_other_star = True
    return frozenset(same - other)


def _widens(node: exp.Expr) -> bool:
    """Whether it can give columns under names that the query does not show."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("columns", "unlist", "unnest")
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, (exp.Anonymous, exp.Count, exp.Select))
    return isinstance(node, (exp.Columns, exp.Unnest, exp.Explode))
