"""What the catalog says about tables and views, without reading their rows."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from hodor import Column, Missing, Relation, Unknown, View, Warehouse
from hodor_duckdb.column_types import ColumnType
from hodor_duckdb.sql import each, literal, literals, plans, quote, token

_SYSTEM = Unknown("it is a system catalog")
_SYSTEM_PREFIXES = ("duckdb_", "pg_", "sqlite_", "pragma_")
# Asking for a table that is not there makes DuckDB search for similar names, so larger batches list first.
_FEW = 4
_NO_SUCH_TABLE = re.compile("Table with name .* does not exist|.* is not an? table$")


class TableEntry(NamedTuple):
    relation: Relation
    """In the catalog's own letter case."""
    info: Mapping[str, Any]
    """DuckDB's serialized CREATE TABLE."""

    @property
    def columns(self) -> list[Mapping[str, Any]]:
        return list(self.info["columns"]["columns"])

    @property
    def types(self) -> list[tuple[str, ColumnType]]:
        return [(column["name"], ColumnType.parse(column["type"])) for column in self.columns]

    @property
    def generating_functions(self) -> set[str]:
        generated = [c["expression"] for c in self.columns if c["category"] == "GENERATED"]
        return {name.lower() for name in _values(generated, "function_name")}

    @property
    def annotations(self) -> str:
        columns = [(c.get("comment"), c.get("expression")) for c in self.columns]
        # DuckDB lists a foreign key under the table that it points to, too.
        own = [c for c in self.info.get("constraints", ()) if c.get("fk_type") != "FK_TYPE_PRIMARY_KEY_TABLE"]
        return token(_without_positions([self.info.get("comment"), own or None, columns]))


class _Listed(NamedTuple):
    relation: Relation
    view_sql: str | None
    comment: str | None


Entry = TableEntry | View | Missing | Unknown


def describing(relation: Relation) -> str:
    """A statement to plan, never to run: its plan holds the table's whole definition.

    duckdb_tables() and duckdb_columns() walk every table for each call, and omit nested collations.
    """
    return f"insert into {quote(*relation)} default values"


def look_up(warehouse: Warehouse, relations: Collection[Relation]) -> dict[Relation, Entry]:
    databases = warehouse.query("select database_name, type from duckdb_databases()")
    foreign = {name.lower(): kind for name, kind in databases if kind != "duckdb"}
    found: dict[Relation, Entry] = {}
    for relation in relations:
        database, schema, _ = _folded(relation)
        if database in ("system", "temp") or schema in ("information_schema", "pg_catalog"):
            found[relation] = _SYSTEM
        elif database in foreign:
            found[relation] = Unknown(f"it is in an attached {foreign[database]} database")
    not_tables = set()
    if len(relations) <= _FEW:
        # DuckDB ignores the case of ASCII letters only, so other names need the listing.
        asked = {describing(r): r for r in relations if r not in found and str(r).isascii()}
        for statement, plan in plans(warehouse, asked).items():
            relation = asked[statement]
            if table := _table(relation, plan):
                found[relation] = table
            elif _NO_SUCH_TABLE.match(plan.get("error_message", "")):
                not_tables.add(relation)

    rest = [relation for relation in relations if relation not in found]
    kinds = ("view",) if not_tables.issuperset(rest) else ("table", "view")
    listing = _list(warehouse, rest, [name for name, _ in databases], kinds)
    tables, views = {}, {}
    for relation in rest:
        match listing.get(_folded(relation), []):
            case []:
                found[relation] = _SYSTEM if _is_system_view(warehouse, relation.name) else Missing()
            case [listed] if listed.view_sql is None:
                tables[relation] = listed.relation
                found[relation] = Unknown("its definition cannot be read")
            case [listed]:
                views[relation] = listed
            case _:
                found[relation] = Unknown("several relations have this name but for letter case")
    return found | _tables(warehouse, tables) | _views(warehouse, views)


def indexes(warehouse: Warehouse, relations: Collection[Relation]) -> dict[Relation, str]:
    """A token for each table's indexes, without their names, which dbt changes from build to build."""
    if not relations:
        return {}
    databases = literals({relation.database.lower() for relation in relations})
    rows = warehouse.query(
        "select database_name, schema_name, table_name, is_unique, expressions from duckdb_indexes()"
        f" where lower(database_name) in ({databases}) order by all"
    )
    listed: dict[Relation, list[Any]] = {}
    for row in rows:
        listed.setdefault(_folded(Relation(*row[:3])), []).append(row[3:])
    return {r: token(listed[_folded(r)]) if _folded(r) in listed else "" for r in relations}


def _folded(relation: Relation) -> Relation:
    return Relation(*(part.lower() for part in relation))


def _table(relation: Relation, plan: Any) -> TableEntry | None:
    info = next(_values(plan, "table_info"), None)
    return TableEntry(relation, info) if info and info["table"].lower() == relation.name.lower() else None


def _tables(warehouse: Warehouse, names: Mapping[Relation, Relation]) -> dict[Relation, TableEntry]:
    planned = plans(warehouse, map(describing, names.values()))
    return {key: table for key, name in names.items() if (table := _table(name, planned[describing(name)]))}


def _list(
    warehouse: Warehouse, relations: Collection[Relation], databases: Collection[str], kinds: Collection[str]
) -> dict[Relation, list[_Listed]]:
    wanted: dict[tuple[str, str], set[str]] = {}
    for database, schema, name in map(_folded, relations):
        wanted.setdefault((database, schema), set()).add(name)
    attached = [name for name in databases if any(name.lower() == database for database, _ in wanted)]
    if not attached:
        return {}
    schemas = warehouse.query(
        " union ".join(
            f"select database_name, schema_name from duckdb_schemas() where database_name = {literal(name)}"
            for name in attached
        )
    )
    queries = []
    for database, schema in schemas:
        if names := wanted.get((database.lower(), schema.lower())):
            for kind in kinds:
                sql = "sql" if kind == "view" else "null"
                # `offset 0` keeps the test of names out of the function, where it is ten times slower.
                queries.append(
                    f"from (select database_name, schema_name, {kind}_name as name, {sql}, comment"
                    f" from duckdb_{kind}s() where {_in_schema(database, schema)} offset 0)"
                    f" where lower(name) in ({literals(names)}) or strlen(name) > length(name)"
                )
    listing: dict[Relation, list[_Listed]] = {}
    for *parts, sql, comment in warehouse.query(" union all ".join(queries)) if queries else ():
        listing.setdefault(_folded(Relation(*parts)), []).append(_Listed(Relation(*parts), sql, comment))
    return listing


def _in_schema(database: str, schema: str) -> str:
    """Only plain equalities keep the catalog functions out of other schemas."""
    return f"database_name = {literal(database)} and schema_name = {literal(schema)}"


def _is_system_view(warehouse: Warehouse, name: str) -> bool:
    where = f"database_name = 'system' and view_name = {literal(name.lower())}"
    suspect = name.lower().startswith(_SYSTEM_PREFIXES)
    return suspect and bool(warehouse.query(f"select 1 from duckdb_views() where {where}"))


def _views(warehouse: Warehouse, views: Mapping[Relation, _Listed]) -> dict[Relation, View]:
    # The catalog has the columns from when the view was made; `describe` binds it anew.
    described = each(
        warehouse.query,
        {
            key: "row_number() over (), column_name, column_type"
            f" from (describe from {quote(*view.relation)})"
            for key, view in views.items()
        },
    )
    # Naming the view is several times faster than reading its schema, but works for only one.
    only = f"and table_name = {literal(next(iter(views.values())).relation.name)}" if len(views) == 1 else ""
    comments = each(
        warehouse.query,
        {
            place: "table_name, column_index, comment from duckdb_columns()"
            f" where {_in_schema(*place)} {only} and comment is not null"
            for place in {view.relation[:2] for view in views.values()}
        },
    )
    column_comments: dict[Relation, list[tuple[int, str]]] = {}
    for place, rows in comments.items():
        for name, index, comment in () if isinstance(rows, Exception) else rows:
            column_comments.setdefault(Relation(*place, name), []).append((index, comment))
    states = {}
    for key, view in views.items():
        rows = described[key]
        states[key] = View(
            definition=view.view_sql or "",
            columns=None if isinstance(rows, Exception) else tuple(Column(*row[1:]) for row in sorted(rows)),
            annotations=token([view.comment, sorted(column_comments.get(view.relation, []))]),
        )
    return states


def _values(tree: Any, key: str) -> Iterator[Any]:
    """Every value of `key`, outermost first."""
    if isinstance(tree, dict):
        if key in tree:
            yield tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _values(child, key)


def _without_positions(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {k: _without_positions(v) for k, v in tree.items() if not k.startswith("query_location")}
    return [_without_positions(child) for child in tree] if isinstance(tree, list | tuple) else tree
