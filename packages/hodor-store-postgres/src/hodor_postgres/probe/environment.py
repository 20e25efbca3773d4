"""The session in which dbt runs its statements."""

from __future__ import annotations

import json
import re

from hodor import Environment, Warehouse

_RESULT_SETTINGS = (
    "array_nulls",
    "bytea_output",
    "datestyle",
    "default_text_search_config",
    "extra_float_digits",
    "gin_fuzzy_search_limit",
    "intervalstyle",
    "lc_monetary",
    "lc_numeric",
    "lc_time",
    "quote_all_identifiers",
    "standard_conforming_strings",
    "timezone",
    "timezone_abbreviations",
    "transform_null_equals",
    "xmlbinary",
    "xmloption",
)
_QUERY = f"""
select (extract(epoch from clock_timestamp()) * 1000)::bigint, current_database(), current_user, session_user,
    current_setting('search_path'),
    json_build_object(
        {", ".join(f"'{name}', current_setting('{name}')" for name in _RESULT_SETTINGS)},
        'major_version', (current_setting('server_version_num')::int / 10000)::text,
        'collation', (select concat(datcollate, datctype) from pg_database where datname = current_database())
    )::text
"""


def read_environment(warehouse: Warehouse) -> Environment:
    ((now_ms, database, user, login, search_path, settings_json),) = warehouse.query(_QUERY)
    settings = json.loads(settings_json)
    return Environment(
        now_ms=int(now_ms),
        database=database,
        search_path=_schemas(search_path, user),
        # SQL can ask for either, and they differ under a profile's `role`.
        user=user if user == login else f"{login} as {user}",
        time_zone=settings["timezone"],
        case_sensitive=True,
        settings=settings,
    )


def _schemas(search_path: str, user: str) -> tuple[str, ...]:
    """Unlike `current_schemas`, this keeps the schemas that the run is yet to create."""
    names = [
        quoted.replace('""', '"') or bare.lower()
        for quoted, bare in re.findall(r'"((?:[^"]|"")*)"|([^\s,]+)', search_path)
    ]
    names = [user if name == "$user" else name for name in names if name not in ("", "pg_temp")]
    return tuple(dict.fromkeys(names if "pg_catalog" in names else ["pg_catalog", *names]))
