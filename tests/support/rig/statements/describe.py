"""`information_schema`, SHOW and DESCRIBE."""

import json
import re

import pyarrow as pa
from pyspark.sql.types import ArrayType, DecimalType, MapType, StructType

from tests.support.rig.identity import USER
from tests.support.rig.syntax import HIVE, NAME, PART, STRING, handles, unquote

_TABLE = "table_catalog table_schema table_name"
_INFORMATION_SCHEMA = {
    "tables": f"{_TABLE} table_type data_source_format table_owner",
    "views": f"{_TABLE} view_definition",
    "columns": f"{_TABLE} column_name ordinal_position full_data_type is_nullable",
    # dbt-databricks and the documentation name the first two columns differently. The rig takes both.
    "column_masks": f"{_TABLE} catalog_name schema_name column_name mask_name using_columns",
    "row_filters": f"{_TABLE} catalog_name schema_name filter_name target_columns",
    "table_tags": "catalog_name schema_name table_name tag_name tag_value",
    "column_tags": "catalog_name schema_name table_name column_name tag_name tag_value",
    "routines": "routine_catalog routine_schema routine_name routine_type data_type routine_body"
    " routine_definition is_deterministic last_altered",
}
_TYPES = {
    "ordinal_position": pa.int32(),
    "last_altered": pa.timestamp("us", "UTC"),
    "isTemporary": pa.bool_(),
}


def _result(columns, rows):
    schema = pa.schema([(name, _TYPES.get(name, pa.string())) for name in columns.split()])
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=False)) for row in rows], schema)


def _relation_rows(view, key, entry):
    if view == "tables":
        yield entry.table_type, entry.format, entry.owner
    elif view == "views" and entry.view_text:
        yield (entry.view_text if entry.owner == USER else None,)
    elif view == "columns":
        for position, column in enumerate(entry.schema()):
            yield column.name, position, column.dataType.simpleString(), "YES" if column.nullable else "NO"
    elif view == "column_masks":
        yield from ((*key[:2], *mask) for mask in entry.masks.items())
    elif view == "row_filters" and entry.row_filter:
        yield *key[:2], entry.row_filter
    elif view == "table_tags":
        yield from ((tag, value) for (column, tag), value in entry.tags.items() if column is None)
    elif view == "column_tags":
        yield from ((column, tag, value) for (column, tag), value in entry.tags.items() if column)


@handles(r"(select\b.*\bfrom \S+\.`?information_schema`?\..*)")
def information_schema(engine, sql):
    if "key_column_usage" in sql:  # The rig has no constraints.
        return _result("constraint_name column_name", [])

    def publish(match):
        catalog, view = unquote(match[1]).lower(), match[2].lower()
        rows = [(*key, *row) for key, e in engine.relations.items() for row in _relation_rows(view, key, e)]
        if view == "routines":
            rows = [(*key, *routine.row()) for key, routine in engine.routines.items()]
        visible = [row for row in rows if row[0] != HIVE and catalog in ("system", row[0])]
        engine.publish(f"_information_{view}", _result(_INFORMATION_SCHEMA[view], visible))
        return f"_information_{view}"

    return engine.run(re.sub(rf"(?i)({PART})\.`?information_schema`?\.`?(\w+)`?", publish, sql))


@handles(rf"show schemas in ({PART})(?: like {STRING})?")
def show_schemas(engine, catalog, pattern):
    names = [name for owner, name in sorted(engine.schemas) if owner == unquote(catalog).lower()]
    return _result("databaseName", [(name,) for name in names if _like(pattern or "*", name)])


@handles(rf"show system functions(?: in {NAME})?")
def show_system_functions(engine, schema):
    # Spark looks the schema up, although no built-in is in it.
    namespace = engine.key(schema, 2) if schema else (engine.session.catalog, engine.session.schema)
    if namespace[0] == HIVE or namespace[1] != "information_schema":
        engine.require_schema(namespace)
    return engine.run("show system functions")


@handles(rf"show table extended in {NAME} like {STRING}")
def show_table_extended(engine, schema, pattern):
    namespace = engine.key(schema, 2)
    engine.require_schema(namespace)
    rows = []
    for key, entry in engine.relations.items():
        if key[:2] == namespace and _like(pattern, key[2]):
            lines = {"Catalog": key[0], "Database": key[1], "Table": key[2], "Type": entry.table_type}
            if entry.view_text:
                lines |= {"View Text": entry.view_text, "View Original Text": entry.view_text}
                lines["View Catalog and Namespace"] = ".".join(namespace)
            else:
                lines |= {"Provider": entry.format.lower(), "Location": entry.path}
            rows.append((*key[1:], False, "".join(f"{label}: {text}\n" for label, text in lines.items())))
    return _result("database tableName isTemporary information", rows)


def _like(pattern, name):
    return any(re.fullmatch(p.strip().replace("*", ".*"), name, re.I) for p in pattern.split("|"))


@handles(rf"describe table extended {NAME} as json")
def describe_as_json(engine, name):
    key = engine.key(name)
    entry = engine.relations.get(key)
    schema = entry.schema() if entry else engine.spark.table(name).schema  # A temporary view.
    description = dict(zip(("catalog_name", "schema_name", "table_name"), key, strict=True))
    description["columns"] = [
        {"name": c.name, "type": _json_type(c.dataType), "nullable": True}
        | ({"comment": c.metadata["comment"]} if "comment" in c.metadata else {})
        for c in schema
    ]
    if entry and entry.view_text:
        description |= {"type": "VIEW", "view_text": entry.view_text}
    else:
        description |= {"type": "MANAGED", "provider": "delta"}
    return _result("json_metadata", [(json.dumps(description),)])


def _json_type(kind):
    if isinstance(kind, StructType):
        return {"name": "struct", "fields": [{"name": f.name, "type": _json_type(f.dataType)} for f in kind]}
    if isinstance(kind, ArrayType):
        return {"name": "array", "element_type": _json_type(kind.elementType)}
    if isinstance(kind, MapType):
        return {"name": "map", "key_type": _json_type(kind.keyType), "value_type": _json_type(kind.valueType)}
    if isinstance(kind, DecimalType):
        return {"name": "decimal", "precision": kind.precision, "scale": kind.scale}
    return {"name": kind.simpleString()}


@handles(rf"show tblproperties {NAME}")
def show_properties(engine, name):
    if engine.find(name).view_text:
        return _result("key value", [])
    return _result("key value", engine.log(name).snapshot().metadata.get("configuration", {}).items())
