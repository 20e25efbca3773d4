"""What a function name can call."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from hodor import Function, Warehouse
from hodor_duckdb.sql import literals, plans, quote, token
from hodor_duckdb.user_types import add_types

# The parser or the binder handles these, with or without a catalog entry.
_SYNTAX = {
    *("coalesce", "ifnull", "if", "try", "cast", "try_cast", "extract", "array", "date", "columns", "unpack"),
    *("unnest", "unlist", "grouping", "grouping_id", "percentile_cont", "percentile_disc"),
    *("row_number", "rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist", "ntile"),
    *("lag", "lead", "first_value", "last_value", "nth_value", "fill"),
}
_CLOCK_WORDS = {"current_timestamp", "current_date", "current_time", "localtime", "localtimestamp"}
# Some releases call these consistent.
_VOLATILE = {
    *_CLOCK_WORDS,
    *("getvariable", "current_setting", "getenv", "currval", "current_localtime", "current_localtimestamp"),
}
_USED_NAME = re.compile(rf"\w+(?=\"?\()|\b(?:{'|'.join(_CLOCK_WORDS)})\b", re.IGNORECASE)
_TEMPORAL = re.compile("TIME|DATE|INTERVAL")
_TABLE_KINDS = ("table", "table_macro")


class _Overload(NamedTuple):
    name: str
    database: str
    schema: str
    kind: str
    built_in: bool
    parameters: list[str]
    parameter_types: list[str | None]
    return_type: str | None
    stability: str | None
    body: str | None
    described: bool

    @property
    def query(self) -> str:
        return f"select {self.body}" if self.kind == "macro" else self.body or ""

    @property
    def volatile(self) -> bool:
        if self.stability == "CONSISTENT_WITHIN_QUERY" and self.parameter_types:
            # Date arithmetic is marked so because it depends on the time zone, which is a setting.
            return not _TEMPORAL.search(f"{self.parameter_types} {self.return_type}")
        # `error` is volatile only to keep the optimizer from raising it early.
        return self.stability not in (None, "CONSISTENT") and self.name != "error"


def look_up(warehouse: Warehouse, names: Sequence[str]) -> dict[str, Function]:
    if not names:
        return {}
    # DuckDB builds the whole list whatever the filter, so remembering the built-ins would save nothing.
    rows = warehouse.query(
        "select function_name, database_name, schema_name, function_type, internal, parameters,"
        " parameter_types, return_type, stability, macro_definition, description is not null"
        " from duckdb_functions() where function_type <> 'pragma' and (not internal"
        " or function_type in ('macro', 'table', 'table_macro') or stability <> 'CONSISTENT'"
        f" or lower(function_name) in ({literals(names)}))"
    )
    catalog: dict[str, list[_Overload]] = {}
    for row in rows:
        catalog.setdefault(row[0].lower(), []).append(_Overload(*row))
    macros = [o for name in names for o in catalog.get(name, ()) if not o.built_in and o.body is not None]
    signatures = _signatures(warehouse, macros)
    known = (name for name in names if name in catalog or name in _SYNTAX or name in _VOLATILE)
    return add_types(warehouse, names, {name: _function(name, catalog, signatures) for name in known})


def _function(name: str, catalog: Mapping[str, list[_Overload]], signatures: Mapping[str, str]) -> Function:
    overloads = catalog.get(name, [])
    own = [o for o in overloads if not o.built_in]
    built_in = [o for o in overloads if o.built_in]
    revealing = [o for o in built_in if o.kind == "macro" and not _is_pure(o, catalog, {name})]
    definitions = sorted(
        (o.database, o.schema, o.query, str(o.parameter_types), o.parameters, signatures.get(_misuse(o), ""))
        for o in own
    )
    return Function(
        definition=token(definitions) if own else "",
        bodies=tuple(sorted({o.query for o in own + revealing if o.body is not None})),
        volatile=name in _VOLATILE or any(o.volatile for o in overloads),
        opaque=_only_in_from(name, overloads)
        # With a definition, a built-in table function of the same name would pass for known.
        or (bool(own) and any(o.kind in _TABLE_KINDS for o in built_in))
        or any(_misuse(o) not in signatures for o in own)
        or any(map(_is_python, built_in)),
        read_only=name == "query_table" and not own,
    )


def _only_in_from(name: str, overloads: Sequence[_Overload]) -> bool:
    return (
        name not in _SYNTAX
        and bool(overloads)
        and all(o.built_in and o.kind in _TABLE_KINDS for o in overloads)
    )


def _is_pure(macro: _Overload, catalog: Mapping[str, list[_Overload]], seen: set[str]) -> bool:
    for name in {match.lower() for match in _USED_NAME.findall(macro.body or "")} - seen:
        overloads = catalog.get(name, [])
        if name in _VOLATILE or _only_in_from(name, overloads):
            return False
        for o in overloads:
            if (
                o.volatile
                or not o.built_in
                or (o.kind == "macro" and not _is_pure(o, catalog, seen | {name}))
            ):
                return False
    return True


def _misuse(macro: _Overload) -> str:
    call = f"{quote(macro.database, macro.schema, macro.name)}(hodor_no_such_parameter := null)"
    return f"select {call}" if macro.kind == "macro" else f"from {call}"


def _signatures(warehouse: Warehouse, macros: Sequence[_Overload]) -> dict[str, str]:
    """The catalog omits parameters' defaults. The binder lists them when a call fits no overload."""
    messages = {
        call: plan.get("error_message", "") for call, plan in plans(warehouse, map(_misuse, macros)).items()
    }
    return {call: message for call, message in messages.items() if "Candidate macros" in message}


def _is_python(overload: _Overload) -> bool:
    """A Python function passes for a built-in, but has no description and is absent from a new database."""
    suspect = overload.kind == "scalar" and not overload.described
    return suspect and (overload.name, tuple(overload.parameter_types)) not in _undescribed_built_ins()


@cache
def _undescribed_built_ins() -> frozenset[tuple[str, tuple[str, ...]]]:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as empty:
        query = "select function_name, parameter_types from duckdb_functions() where description is null"
        return frozenset((name, tuple(types)) for name, types in empty.execute(query).fetchall())
