"""What a type's name stands for. A cast calls a type much as a query calls a macro."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hodor import Function, Warehouse
from hodor_duckdb.sql import literals, plans, quote, token


def add_types(
    warehouse: Warehouse, names: Sequence[str], functions: Mapping[str, Function]
) -> dict[str, Function]:
    found = dict(functions)
    rows = warehouse.query(
        "select lower(type_name), internal, database_name, schema_name, type_name from duckdb_types()"
        f" where lower(type_name) in ({literals(names)}) order by all"
    )
    for name, *_ in rows:
        found.setdefault(name, Function())
    # The catalog omits a decimal's width and a struct's fields. A cast's plan has them.
    casts = {f"select null::{quote(*parts)}": name for name, built_in, *parts in rows if not built_in}
    planned = plans(warehouse, casts)
    for cast, name in casts.items():
        before, plan = found[name], planned[cast]
        found[name] = replace(
            before,
            definition=token([before.definition, cast, plan]),
            opaque=before.opaque or bool(plan.get("error")),
        )
    return found
