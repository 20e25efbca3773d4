"""Copying a table or its rows, in one transaction that checks the copy before it commits."""

from __future__ import annotations

import json

from hodor import HodorError, Relation, Unknown, View, Warehouse
from hodor_duckdb import catalog
from hodor_duckdb.catalog import TableEntry
from hodor_duckdb.sql import literal, plan_of, quote


def copy(warehouse: Warehouse, source: TableEntry, target: Relation, is_at_version: str) -> None:
    if str(source.relation).lower() == str(target).lower():
        raise HodorError(f"{target} cannot be cloned onto itself")
    occupant = catalog.look_up(warehouse, [target])[target]
    if isinstance(occupant, Unknown):
        raise HodorError(f"{target} cannot be replaced: {occupant.why}")
    statements = [
        "begin",
        *([f"drop view {quote(*target)}"] if isinstance(occupant, View) else []),
        # No constraints: a node that declares any is not cloned, so those are left over from earlier code.
        f"create or replace table {quote(*target)} as from {quote(*source.relation)}",
        _check(source, target, is_at_version),
        "commit",
    ]
    warehouse.query("; ".join(statements))


def refill(warehouse: Warehouse, source: TableEntry, target: TableEntry, is_at_version: str) -> None:
    if str(source.relation).lower() == str(target.relation).lower():
        raise HodorError(f"{target.relation} cannot be refilled from itself")
    if source.types != target.types:
        raise HodorError(f"{target.relation} has other columns than {source.relation}")
    generated = [quote(column["name"]) for column in target.columns if column["category"] == "GENERATED"]
    stored = f"* exclude ({', '.join(generated)})" if generated else "*"
    statements = [
        "begin",
        f"delete from {quote(*target.relation)}",
        f"insert into {quote(*target.relation)} by name select {stored} from {quote(*source.relation)}",
        _check(source, target.relation, is_at_version),
        "commit",
    ]
    warehouse.query("; ".join(statements))


def _check(source: TableEntry, target: Relation, is_at_version: str) -> str:
    # The version query names the source's columns of a moment ago, so the copy's own are compared too.
    plan = plan_of(literal(catalog.describing(target)))
    checks = [
        f"to_json(json_extract({plan}, '$.plans[0].table_info.columns.columns[*].{part}'))::varchar"
        f" = json({literal(json.dumps([column[part] for column in source.columns]))})::varchar"
        for part in ("name", "type")
    ]
    checks.append(is_at_version)
    changed = literal(f"{source.relation} has changed since it was recorded")
    return f"select case when {' and '.join(checks)} then null else error({changed}) end"
