"""The session in which dbt runs its statements."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hodor import Environment, Warehouse
from hodor_duckdb.sql import literals

# Those that can change a result, in any supported release.
_SETTINGS = (
    *("timezone", "calendar", "default_collation", "default_null_order", "default_order"),
    *("integer_division", "ieee_floating_point_ops", "old_implicit_casting", "disable_timestamptz_casts"),
    *("scalar_subquery_error_on_multiple_rows", "order_by_non_integer_literal", "preserve_identifier_case"),
    *("binary_as_string", "parquet_can_have_nan", "enable_geoparquet_conversion", "json_geometry_format"),
    *("geometry_always_xy", "ignore_unknown_crs", "sqlite_all_varchar", "lambda_syntax", "pivot_limit"),
    *("current_dialect", "dialect_compatibility_mode", "active_grammar_extensions", "show_behavior"),
    *("deprecated_using_key_syntax", "enable_external_access", "warnings_as_errors"),
)
_PATH_ENTRY = re.compile(r'(?:"(?:[^"]|"")*"|[^,"])+')
_PATH_PART = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')


def read(warehouse: Warehouse) -> Environment:
    ((now_ms, database, search_path, user, version, databases),) = warehouse.query(
        "select epoch_ms(now()), current_database(), current_setting('search_path'), current_user, version(),"
        " (select list(database_name) from duckdb_databases())"
    )
    rows = warehouse.query(
        f"select name, value from duckdb_settings() where lower(name) in ({literals(_SETTINGS)})"
    )
    settings = {name.lower(): str(value) for name, value in rows}
    database = database.lower()
    schemas = tuple(dict.fromkeys(_schemas(search_path.lower(), database)))
    return Environment(
        now_ms=now_ms,
        database=database,
        search_path=schemas,
        user=user,
        time_zone=settings.get("timezone", "UTC"),
        catalogs={name.lower(): "main" for name in databases} | {database: schemas[0] if schemas else "main"},
        settings=settings | {"duckdb_version": version},
    )


def _schemas(search_path: str, database: str) -> Iterator[str]:
    for entry in _PATH_ENTRY.findall(search_path):
        *catalog, schema = (quoted.replace('""', '"') or bare for quoted, bare in _PATH_PART.findall(entry))
        if catalog not in ([], [database]):
            return  # A table in that database would shadow those in the schemas after it.
        yield schema
    yield "main"
