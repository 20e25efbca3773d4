"""SQL for a table's mark: a sign of every write, which reads the rows' headers and none of their values.

A write leaves rows with its own transaction id, or fewer rows with an older one. Nothing else does.
"""

from __future__ import annotations

from hodor_postgres.probe import content
from hodor_postgres.probe.content import IS_COLUMN, hashed
from hodor_postgres.probe.courtesy import until_in_the_way
from hodor_postgres.probe.reader import literal

PREFIX = "unread:"
# A restored server gives the same transaction ids to other writes, and only its start shows that.
ERA = "date_part('epoch', pg_postmaster_start_time())::text"


def scan(table: str) -> str:
    """One row: `size`, the number of rows, and `headers`."""
    return f"""
        select count(*) as size, coalesce(sum({content.HEADER}), 0) as headers
        from {table} t where {until_in_the_way(0.01)}"""


def family(oid: str) -> str:
    """A query for a table's OID, and those of the tables whose rows it shows."""
    return f"""
        with recursive family (member) as (
            select {oid} union select inhrelid from pg_inherits, family where inhparent = member
        ) select member from family"""


def mark(table: str) -> str:
    """An expression over the row of `scan`, or of `content.scan`."""
    oid = f"{literal(table)}::regclass::oid"
    # Without a write to any row: a column dropped and added again, a generated one given another
    # expression, and a partition that was detached while its columns swapped their names.
    catalog = f"""
        array(
            select row(a.attrelid, a.attnum, (
                select pg_get_expr(adbin, adrelid) from pg_attrdef
                where (adrelid, adnum) = (a.attrelid, a.attnum) and a.attgenerated <> ''
            )) from pg_attribute a where {IS_COLUMN} and a.attrelid = any(array(
                select {oid} union select typrelid from pg_type, ({content.types_used(table)}) as used
                where oid = used.type
            )) order by a.attrelid, a.attnum
        )::text || array(
            select row(inhrelid, xmin::text) from pg_inherits where inhparent = any(array({family(oid)}))
            order by inhrelid, inhparent
        )::text"""
    parts = f"concat_ws(':', current_database(), size, headers, {catalog}, ({content.shape(table)}))"
    return f"left({hashed(parts)}, 32)"


def unread(mark: str, era: str) -> str:
    """The version of a table whose content is not known."""
    return f"{PREFIX}{mark}:{era}"


def version(table: str) -> str:
    """A query for the same."""
    return f"select '{PREFIX}' || {mark(table)} || ':' || {ERA} from ({scan(table)}) as scan"
