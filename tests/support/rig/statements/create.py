"""CREATE and DROP of schemas, tables and views."""

import re
import shutil

from tests.support.rig.entry import Entry
from tests.support.rig.syntax import NAME, PART, SqlError, handles, quote, split

_CLAUSES = r"((?:'(?:[^'\\]|\\.)*'|`[^`]*`|[^'`])*?)"


@handles(rf"(create (?:schema|database) (?:if not exists )?{NAME})")
def create_schema(engine, sql, name):
    engine.run(sql)
    engine.schemas.add(engine.key(name, 2))


@handles(rf"(drop (?:schema|database) (?:if exists )?{NAME} cascade)")
def drop_schema(engine, sql, name):
    schema = engine.key(name, 2)
    engine.run(sql)
    engine.schemas.discard(schema)
    engine.routines = {key: routine for key, routine in engine.routines.items() if key[:2] != schema}
    for key in [key for key in engine.relations if key[:2] == schema]:
        _forget(engine, key)


@handles(rf"(create (?:or replace )?temporary view ({PART}) .*)")
def create_temporary_view(engine, sql, name):
    engine.run(sql)
    engine.session.temporary_views.add(name)


@handles(rf"(?:create (?:or replace )?|alter )view {NAME}{_CLAUSES}\bas\b(.*)")
def create_view(engine, name, clauses, query):
    key = engine.key(name)
    engine.require_schema(key)
    if key in engine.relations and not engine.relations[key].view_text:
        raise SqlError(f"[EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE] {quote(key)} is a table.")
    entry = Entry("VIEW", None, view_text=query.strip(), view_schema=engine.frame(query).schema)
    show_view(engine, key, entry)


def show_view(engine, key, entry):
    # A view keeps the columns that it was created with, whatever its tables gain.
    columns = ", ".join(quote([column]) for column in entry.view_schema.names)
    engine.run(f"create or replace view {quote(key)} as select {columns} from ({entry.view_text}\n)")
    engine.relations[key] = entry


@handles(rf"create (or replace )?table (if not exists )?{NAME}{_CLAUSES}(?:\bas\b(.*))?")
def create_table(engine, replace, if_missing, name, clauses, query):
    key = engine.key(name)
    entry = engine.relations.get(key)
    if entry and if_missing:
        return
    if entry and (entry.view_text or not replace):
        raise SqlError(
            f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create {quote(key)} because it already exists."
        )
    if entry and entry.cloned_from:
        raise SqlError(f"[INVALID_PARAMETER_VALUE] The shallow clone {quote(key)} cannot be replaced.")
    entry = entry or Entry(path=engine.new_path(key))
    if query:  # Sail's own CREATE OR REPLACE cannot change a table's columns.
        writer = engine.frame(query).write.format("delta").mode("overwrite").option("overwriteSchema", "true")
        if partitions := re.search(r"(?i)\bpartitioned\s+by\s*\(([^)]*)\)", clauses):
            writer = writer.partitionBy(*split(partitions[1]))
        writer.save(str(entry.path))
    else:
        clauses = re.sub(r"(?i)cluster\s+by\s*(\([^)]*\)|auto)|using\s+delta", "", clauses)
        after_columns = r"\s*(?:comment\s|tblproperties|partitioned).*|\s*"
        columns, rest = re.fullmatch(rf"(?is)(.*?\))({after_columns})", clauses).groups()
        place = f"using delta location '{entry.path}'"
        engine.run(f"create {replace or ''} table {quote(key)} {columns} {place} {rest}")
    engine.relations[key] = entry
    engine.register(key, entry)


@handles(rf"drop (table|view) (if exists )?{NAME}( force)?")
def drop(engine, kind, if_exists, name, force):
    key = engine.key(name)
    if key in engine.relations and bool(engine.relations[key].view_text) != (kind.lower() == "view"):
        raise SqlError(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {quote(key)} is not a {kind}.")
    # As in a workspace that enforces drop-time protection for shallow clones.
    path = key in engine.relations and engine.relations[key].path
    if path and not force and any(other.cloned_from == path for other in engine.relations.values()):
        raise SqlError(f"[CANNOT_DROP_BASE_TABLE_REFERENCED_BY_SHALLOW_CLONE] {quote(key)} has clones.")
    if key[:2] in engine.schemas or not if_exists:
        engine.run(f"drop {kind} {if_exists or ''}{name}")
    if key in engine.relations:
        _forget(engine, key)


def _forget(engine, key):
    path = engine.relations.pop(key).path
    if path is None:
        return
    shutil.rmtree(path)
    for clone in engine.relations.values():
        if clone.cloned_from == path:  # Its log stays, but the files that it borrowed go with their owner.
            for file in clone.borrowed_files:
                file.unlink(missing_ok=True)
