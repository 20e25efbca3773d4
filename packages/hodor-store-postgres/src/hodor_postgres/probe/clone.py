"""Copying a table in place of building it."""

from __future__ import annotations

import uuid

from hodor import HodorError, Relation
from hodor_postgres.probe import content, marks
from hodor_postgres.probe.catalog import look_up, require_table
from hodor_postgres.probe.courtesy import until_in_the_way
from hodor_postgres.probe.reader import Reader, literal

_KINDS = {"r": "table", "p": "table", "v": "view", "m": "materialized view"}
_COPIED = "hodor.copied"


def copy_table(reader: Reader, source: Relation, target: Relation, version: str) -> None:
    """The check sees the rows that are copied, so it does not matter when a write to the source arrives."""
    if source[1:] == target[1:]:
        raise HodorError(f"{source} cannot be cloned onto itself")
    require_table(reader, source)
    occupant = look_up(reader, target)
    if target.database not in ("", occupant.database) or occupant.kind not in (None, *_KINDS):
        raise HodorError(f"{target} cannot be replaced: {occupant.obstacle}")

    original = reader.quote(source.schema, source.name)
    copy = reader.quote(target.schema, f"hodor_clone_{uuid.uuid4().hex[:12]}")
    place = reader.quote(target.schema, target.name)
    # No indexes or constraints: the node's config and hooks add them to a clone as they do to a build.
    table = f"table {copy} as {_rows(original, version)}"
    block = f"""
        begin
            if (select relpersistence = 'u' from pg_class where oid = {literal(original)}::regclass) then
                create unlogged {table};
            else
                create {table};
            end if;
            {_check(copy, original, source, version)}
            {f"drop {_KINDS[occupant.kind]} if exists {place} cascade;" if occupant.kind else ""}
            alter table {copy} rename to {reader.quote(target.name)};
        end"""
    _run(reader, block)


def refill_table(reader: Reader, source: Relation, target: Relation, version: str) -> None:
    """By `truncate`, as dbt reloads a seed. The check covers the columns too."""
    if source[1:] == target[1:]:
        raise HodorError(f"{source} cannot be refilled from itself")
    require_table(reader, source)
    require_table(reader, target)
    original, place = reader.quote(source.schema, source.name), reader.quote(target.schema, target.name)
    # Through inheritance, a write to the target could reach the source.
    block = f"""
        begin
            lock table only {place};
            if exists (select from pg_inherits where {literal(place)}::regclass in (inhrelid, inhparent)) then
                raise exception using message = {literal(f"{target} shares its rows with another table")};
            end if;
            truncate {place};
            insert into {place} overriding system value {_rows(original, version)};
            {_check(place, original, source, version)}
        end"""
    _run(reader, block)


def _rows(original: str, version: str) -> str:
    """A mark belongs to the source, so it is taken in the same statement, and left in a setting."""
    rows = f"select * from {original} t where {until_in_the_way()}"
    if not version.startswith(marks.PREFIX):
        return rows
    return (
        f"{rows} and (select set_config('{_COPIED}', ({marks.version(original)}), true)) = {literal(version)}"
    )


def _check(copy: str, original: str, source: Relation, version: str) -> str:
    differs = f"(select {content.version(copy)} from ({content.scan(copy)}) as scan) <> {literal(version)}"
    if version.startswith(marks.PREFIX):
        differs = (
            f"current_setting('{_COPIED}', true) is distinct from {literal(version)}"
            f" or ({content.shape(copy)}) <> ({content.shape(original)})"
        )
    return f"""
        if {differs} then
            raise exception using message = {literal(f"{source} has changed since it was recorded")};
        end if;"""


def _run(reader: Reader, block: str) -> None:
    """A block is one transaction under one time limit, also with `autocommit` in the profile."""
    # Starting again costs a whole copy, so wait a little for locks: too briefly to end in a deadlock.
    reader.persist(lambda: reader.query(f"set local lock_timeout = '100ms'; do {literal(block)}"), attempts=1)
