"""The state of one relation."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection
from typing import Any, NamedTuple

from hodor import Busy, BusyError, Column, HodorError, Missing, Relation, RelationState, Table, Unknown, View
from hodor_postgres.probe import content
from hodor_postgres.probe.content import COLUMN_TYPE, IS_COLUMN
from hodor_postgres.probe.reader import Reader, literal

_COLUMNS = f"""(
    select json_agg(json_build_array(a.attname, {COLUMN_TYPE}) order by a.attnum)::text
    from pg_attribute a where a.attrelid = c.oid and {IS_COLUMN})"""

# Without the constraints' names, which Postgres numbers to keep them apart from the last build's.
_ANNOTATIONS = f"""array(
    select note collate "C" from (
        select row(a.attname, d.description)::text from pg_description d
            left join pg_attribute a on a.attrelid = d.objoid and a.attnum = d.objsubid
            where d.objoid = c.oid and d.classoid = 'pg_class'::regclass
        union all select row(a.attname, 'not null', true)::text from pg_attribute a
            where a.attrelid = c.oid and {IS_COLUMN} and a.attnotnull
        union all select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid
        union all select unnest(c.reloptions) where c.relkind = 'v'
    ) as notes (note) order by 1)::text"""

_GRANTS = """array(
    select item::text collate "C" from unnest(coalesce(c.relacl, acldefault('r', c.relowner))) as item
    order by 1)::text"""

_DEFAULT_GRANTS = """(
    select json_agg(json_build_array(
        concat_ws(' ', new.grantee, new.privilege_type, new.is_grantable),
        (new.grantee, new.privilege_type, new.is_grantable) in (
            select grantee, privilege_type, is_grantable
            from aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))))))::text
    from pg_default_acl d, aclexplode(d.defaclacl) new
    where pg_get_userbyid(d.defaclrole) = current_user and d.defaclobjtype = 'r'
        and d.defaclnamespace in (0, n.oid) and new.grantee <> d.defaclrole)"""

# Without their names and their table's, which dbt changes from build to build.
_INDEXES = """array(
    select concat(indisunique, substring(pg_get_indexdef(indexrelid) from ' USING .*')) collate "C"
    from pg_index where indrelid = c.oid order by 1)::text"""

_OBSTACLE = """case
    when n.nspname = 'information_schema' or starts_with(n.nspname, 'pg_') then 'it is a system catalog'
    when c.relkind = 'f' then 'it is a foreign table'
    when c.relkind = 'S' then 'it is a sequence'
    when c.relkind not in ('r', 'p', 'm', 'v') then 'it is not a table or view'
    when not (has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'))
        then 'the role ' || current_user || ' may not read it'
    when c.relrowsecurity then 'it has row security'
    when not c.relispopulated then 'it is a materialized view that is not populated'
    when c.relhassubclass and exists (
        with recursive family (member) as (
            select c.oid union select inhrelid from pg_inherits, family where inhparent = member
        ) select from family join pg_class child on child.oid = member where child.relkind = 'f'
    ) then 'one of its partitions is a foreign table'
end"""


class Entry(NamedTuple):
    """What the catalog says without taking a lock on the relation. All None if there is none."""

    database: str
    kind: str | None
    obstacle: str | None
    columns: str | None


def look_up(reader: Reader, relation: Relation) -> Entry:
    (row,) = reader.query(
        f"select current_database(), entry.* from (select) as one left join"
        f" (select c.relkind, {_OBSTACLE}, {_COLUMNS} from {_catalog_row(relation)}) as entry on true"
    )
    entry = Entry(*row)
    if relation.database not in ("", entry.database):
        return Entry(entry.database, None, "it is in another database", None)
    return entry


def read_state(reader: Reader, relation: Relation) -> RelationState:
    entry: Entry | None = None

    def read() -> RelationState:
        nonlocal entry
        entry = look_up(reader, relation)
        if entry.obstacle:
            return Unknown(entry.obstacle, _columns(entry.columns))
        if entry.kind is None:
            return Missing()
        return (_read_view if entry.kind == "v" else _read_table)(reader, relation)

    try:
        return reader.persist(read)
    except BusyError as error:
        return Busy(f"it could not be read: {error}", _columns(entry.columns) if entry else None)
    except Exception as error:
        return Unknown(reader.explain(error), _columns(entry.columns) if entry else None)


def read_digest(reader: Reader, relation: Relation, ignore: Collection[str]) -> str:
    entry = require_table(reader, relation)
    kept = [column.name for column in _columns(entry.columns) or () if column.name.lower() not in ignore]
    table = reader.quote(relation.schema, relation.name)
    names = f"a.attname = any(array[{', '.join(map(literal, kept))}]::name[])"
    scan = content.scan(table, columns=", ".join(f"t.{reader.quote(name)}" for name in kept))
    return str(
        reader.query(f"select {content.version(table, column_filter=names)} from ({scan}) as scan")[0][0]
    )


def require_table(reader: Reader, relation: Relation) -> Entry:
    entry = look_up(reader, relation)
    if entry.obstacle or entry.kind in (None, "v"):
        raise HodorError(f"{relation} has no version: {entry.obstacle or 'there is no such table'}")
    return entry


def _read_table(reader: Reader, relation: Relation) -> Table:
    """One statement, so that rows, columns and constraints are those of one moment."""
    table = reader.quote(relation.schema, relation.name)
    version, write_mark, columns, annotations, grants, defaults, indexes = _only_row(
        reader.query(
            f"select {content.version(table)}, c.oid || ':' || writers, {_COLUMNS}, {_ANNOTATIONS},"
            f" {_GRANTS}, {_DEFAULT_GRANTS}, {_INDEXES}"
            f" from ({content.scan(table)}) as scan, {_catalog_row(relation)}"
            f" and c.relkind <> 'v' and {_OBSTACLE} is null"
        )
    )
    return Table(
        version=version,
        by_content=True,
        write_mark=_token(write_mark),
        columns=_columns(columns) or (),
        annotations=_token(annotations),
        grants=_token(grants),
        indexes=_token(indexes),
        default_grants=_default_grants(defaults),
    )


def _read_view(reader: Reader, relation: Relation) -> View:
    definition, columns, annotations, grants, defaults = _only_row(
        reader.query(
            f"select pg_get_viewdef(c.oid), {_COLUMNS}, {_ANNOTATIONS}, {_GRANTS}, {_DEFAULT_GRANTS}"
            f" from {_catalog_row(relation)} and c.relkind = 'v'"
        )
    )
    return View(
        definition=definition.strip().removesuffix(";"),
        columns=_columns(columns) or (),
        annotations=_token(annotations),
        grants=_token(grants),
        default_grants=_default_grants(defaults),
    )


def _catalog_row(relation: Relation) -> str:
    # The casts cut a long name as Postgres cuts it in SQL.
    return (
        "pg_class c join pg_namespace n on n.oid = c.relnamespace"
        f" where n.nspname = {literal(relation.schema)}::name and c.relname = {literal(relation.name)}::name"
    )


def _only_row(rows: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    if len(rows) != 1 or rows[0][0] is None:
        raise LookupError("it was replaced while it was read")
    return rows[0]


def _columns(text: str | None) -> tuple[Column, ...] | None:
    return None if text is None else tuple(Column(*pair) for pair in json.loads(text))


def _default_grants(text: str | None) -> tuple[tuple[str, bool], ...]:
    return tuple(sorted({(grant, is_held) for grant, is_held in json.loads(text or "[]")}))


def _token(text: str) -> str:
    return "" if text == "{}" else hashlib.sha256(text.encode()).hexdigest()[:16]
