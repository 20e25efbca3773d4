"""SQL that digests a table's columns and rows."""

from __future__ import annotations

from hodor_postgres.probe.courtesy import UNTIL_IN_THE_WAY
from hodor_postgres.probe.reader import literal

COLUMN_TYPE = """format_type(a.atttypid, a.atttypmod) || coalesce((
    select ' collate ' || quote_ident(collname) from pg_collation, pg_type t
    where pg_collation.oid = a.attcollation and t.oid = a.atttypid and a.attcollation <> t.typcollation
), '')"""
IS_COLUMN = "a.attnum > 0 and not a.attisdropped"


def hashed(text: str) -> str:
    return f"encode(sha256(convert_to({text}, getdatabaseencoding())), 'hex')"


def scan(table: str, *, columns: str = "t.*") -> str:
    """One row: `content`, from which row order is gone, and `writers`, a digest of who wrote the rows.

    A row's text tells apart all that a query can: null from '', 1.0 from 1.00, 0 from -0.
    """
    return f"""
        select coalesce(sum(writer), 0) as writers,
            concat_ws(':', count(*), sum(hash::bit(64)::bigint), sum((hash << 64)::bit(64)::bigint)) content
        from (
            select ('x' || {hashed(f"row({columns})::text")})::bit(128) as hash,
                hashint8extended(t.xmin::text::bigint, t.tableoid::bigint) as writer
            from {table} t where {UNTIL_IN_THE_WAY} offset 0
        ) as hashes"""


def version(table: str, *, column_filter: str = "true") -> str:
    """An expression over the row of `scan`.

    Enum labels and the fields of composite types are part of it, since a row's text does not show their
    order and names.
    """
    shape = f"""
        with recursive own as (
            select a.attnum, a.attname, a.atttypid, {COLUMN_TYPE} as type from pg_attribute a
            where a.attrelid = {literal(table)}::regclass and {IS_COLUMN} and {column_filter}
        ), used (type) as (
            select atttypid from own
            union
            select part from used join pg_type t on t.oid = used.type and t.oid >= 16384, lateral (
                select t.typelem union all select t.typbasetype
                union all select rngsubtype from pg_range where rngtypid = t.oid
                union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0
            ) as parts (part)
        )
        select array(select row(attname, type) from own order by attnum)::text || array(
            select row(
                t.oid::regtype, format_type(t.typbasetype, t.typtypmod),
                array(select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder),
                array(select row(a.attname, format_type(a.atttypid, a.atttypmod)) from pg_attribute a
                    where a.attrelid = t.typrelid and {IS_COLUMN} order by a.attnum)
            )::text collate "C"
            from used join pg_type t on t.oid = used.type and t.oid >= 16384 order by 1
        )::text"""
    return f"left({hashed(f'content || ({shape})')}, 32)"
