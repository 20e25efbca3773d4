"""ALTER and COMMENT."""

import json
import re

from tests.support.rig.statements.create import show_view
from tests.support.rig.syntax import NAME, PART, STRING, SqlError, handles, quote, unquote

_COLUMN = rf"alter table {NAME} (?:alter|change) column ({PART})"


def _commit_metadata(engine, name, operation, **changes):
    log = engine.log(name)
    log.commit(operation, actions=[{"metaData": log.snapshot().metadata | changes}])
    engine.register(engine.key(name), engine.find(name))


def _fields(engine, name):
    return {field["name"].lower(): field for field in engine.log(name).schema().jsonValue()["fields"]}


def _commit_fields(engine, name, operation, fields):
    schema = json.dumps({"type": "struct", "fields": list(fields)})
    _commit_metadata(engine, name, operation, schemaString=schema)


@handles(rf"alter (?:table|view) {NAME} rename to {NAME}")
def rename(engine, old, new):
    entry, key = engine.find(old), engine.key(new)
    if key in engine.relations:
        raise SqlError(f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot rename to {quote(key)}, which exists.")
    if entry.view_text:
        show_view(engine, key, entry)
    else:
        engine.register(key, entry)
    engine.run(f"drop {'view' if entry.view_text else 'table'} {old}")
    del engine.relations[engine.key(old)]


@handles(rf"alter (table|view|function) {NAME} (?:set )?owner to ({PART})")
def set_owner(engine, kind, name, owner):
    owned = engine.routines[engine.key(name)] if kind.lower() == "function" else engine.find(name)
    owned.owner = unquote(owner)


@handles(rf"alter table {NAME} add columns?\s*\((.*)\)")
def add_columns(engine, name, columns):
    added = engine.spark.createDataFrame([], columns).schema.jsonValue()["fields"]
    _commit_fields(engine, name, "ADD COLUMNS", [*_fields(engine, name).values(), *added])


@handles(rf"comment on column ({PART}\.{PART}\.{PART})\.({PART}) is {STRING}")
@handles(rf"{_COLUMN} comment {STRING}")
def comment_on_column(engine, name, column, text):
    if not engine.find(name).view_text:
        fields, column = _fields(engine, name), unquote(column).lower()
        fields[column]["metadata"] = fields[column]["metadata"] | {"comment": text}
        _commit_fields(engine, name, "CHANGE COLUMN", fields.values())


@handles(rf"{_COLUMN} first")
def move_column_first(engine, name, column):
    fields = _fields(engine, name)
    moved = fields.pop(unquote(column).lower())
    _commit_fields(engine, name, "CHANGE COLUMN", [moved, *fields.values()])


@handles(rf"alter table {NAME} rename column ({PART}) to ({PART})")
def rename_column(engine, name, old, new):
    # Databricks maps the new name to the old files. Here the table is only good for its metadata afterwards.
    fields = _fields(engine, name)
    fields[unquote(old).lower()]["name"] = unquote(new)
    _commit_fields(engine, name, "RENAME COLUMN", fields.values())


@handles(rf"comment on table {NAME} is {STRING}")
def comment_on_table(engine, name, text):
    _commit_metadata(engine, name, "SET TBLPROPERTIES", description=text)


@handles(rf"alter table {NAME} set tblproperties\s*\((.*)\)")
def set_properties(engine, name, pairs):
    properties = engine.log(name).snapshot().metadata.get("configuration", {})
    properties |= dict(re.findall(rf"{STRING}\s*=\s*{STRING}", pairs))
    _commit_metadata(engine, name, "SET TBLPROPERTIES", configuration=properties)


@handles(rf"alter table {NAME} cluster by\s*(.*)")
def cluster_by(engine, name, columns):
    if columns.lower() == "auto" and engine.find(name).table_type != "MANAGED":
        raise SqlError("[CLUSTER_BY_AUTO_UNSUPPORTED_TABLE_TYPE_ERROR] It is only for managed tables.")
    engine.log(name).commit("CLUSTER BY")


@handles(rf"alter table {NAME} (?:set row filter {NAME} on\s*\(.*\)|drop row filter)")
def set_row_filter(engine, name, function):
    engine.find(name).row_filter = function


@handles(rf"{_COLUMN} set mask {NAME}")
def set_mask(engine, name, column, function):
    engine.find(name).masks[unquote(column)] = function
