"""What a function's name may call: a built-in, or routines of Unity Catalog."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hodor import Function, Warehouse
from hodor_delta.sql import one_of, token

# The parser knows these, so SHOW FUNCTIONS need not list them.
_GRAMMAR = {"dateadd", "date_add", "datediff", "date_diff", "timediff", "timestampadd", "timestampdiff"}
# Built-ins that reach outside the query's tables.
_READS_DATA = re.compile(
    r"read_.*|table_changes|event_log|cloud_files_state|list_secrets|remote_query|vector_search|identifier"
)
# Not the clock or the user: the SQL analysis knows those, and can tell a stamp or a date.
_VOLATILE = re.compile(
    r"ai_.*|http_request|(try_)?(secret|reflect)|java_method|is_(account_group_)?member|current_recipient"
    r"|rand|randn|random|randstr|uniform|shuffle"
)

_PART = r"(?:`[^`]+`|\w+)"
# After a comma it may be only a column, which costs a build.
_READS_WITHOUT_A_CATALOG = re.compile(
    rf"\bfrom\b(?:.*(?:\bfrom\b|\bjoin\b|,))?[\s(]*(?!delta\.){_PART}\.{_PART}(?![\w.])", re.I | re.S
)

# Enough for most models when the catalog of functions cannot be read. None reads or changes by itself,
# but for the clock and the user, which the SQL analysis knows.
_COMMON = """
    abs add_months any_value array array_contains avg ceil coalesce collect_list collect_set concat concat_ws
    count count_if current_date current_timestamp current_user date date_format date_sub date_trunc day
    dense_rank first first_value floor greatest hash hour ifnull lag last last_day last_value lead least left
    length lower lpad ltrim max max_by md5 min min_by month named_struct now nullif nvl power rank
    regexp_extract regexp_replace replace right round row_number rpad rtrim sha2 size split split_part sqrt
    struct substr substring sum to_date to_timestamp trim upper year
"""


class _Routine(NamedTuple):
    catalog: str
    schema: str
    kind: str
    returns: str
    language: str
    body: str | None
    """None for anyone but its owner."""
    deterministic: str
    altered_ms: str
    """Stands for what the catalog does not document, such as the parameters' defaults."""

    @property
    def query(self) -> str | None:
        if self.kind != "FUNCTION" or self.language != "SQL" or not self.body:
            return None
        return self.body if self.returns.startswith("TABLE") else f"select ({self.body}\n)"

    def is_opaque(self, session_catalog: str) -> bool:
        """In a body, `schema.table` means the catalog that was current when the function was created."""
        if self.query is None:
            return True
        return self.catalog != session_catalog and _READS_WITHOUT_A_CATALOG.search(self.query) is not None


def list_built_ins(warehouse: Warehouse, *, in_hive: bool) -> frozenset[str]:
    try:
        rows = warehouse.query("show system functions")
    except Exception:
        # It fails until dbt has created the session's schema. These two are always there.
        rows = warehouse.query(f"show system functions in {'default' if in_hive else 'information_schema'}")
    return frozenset(_GRAMMAR | {row[0].lower() for row in rows})


def common_built_ins(names: Sequence[str]) -> dict[str, Function]:
    """A bare call of a built-in's name always means the built-in, whatever the catalog holds."""
    known = _GRAMMAR.union(_COMMON.split())
    return {name: Function(bare_only=True) for name in names if name in known}


def list_routines(warehouse: Warehouse, names: Sequence[str]) -> dict[str, list[_Routine]]:
    rows = warehouse.query(
        "select routine_name, routine_catalog, routine_schema, upper(routine_type) as kind,"
        " upper(data_type) as result_type, upper(routine_body) as body_language, routine_definition,"
        " upper(is_deterministic) as is_pure, cast(unix_millis(last_altered) as string) as altered_ms"
        f" from system.information_schema.routines where routine_name {one_of(names)}"
    )
    routines = defaultdict(list)
    for name, *values in rows:
        routines[name].append(_Routine(*values))
    return routines


def describe(
    name: str, built_ins: Collection[str], routines: Sequence[_Routine], session_catalog: str
) -> Function | None:
    built_in = name in built_ins
    if not built_in and not routines:
        return None
    opaque = any(routine.is_opaque(session_catalog) for routine in routines)
    volatile_built_in = built_in and _VOLATILE.fullmatch(name) is not None
    reading_built_in = built_in and _READS_DATA.fullmatch(name) is not None
    if built_in and opaque:
        # Only a qualified call can reach the namesake.
        return Function(bare_only=True, volatile=volatile_built_in, opaque=reading_built_in)
    routines = sorted(routines, key=lambda routine: (routine.catalog, routine.schema))
    return Function(
        definition=token(routines) if routines else "",
        bodies=tuple(query for routine in routines if (query := routine.query)),
        volatile=volatile_built_in or any(r.deterministic not in ("YES", "TRUE") for r in routines),
        opaque=opaque or reading_built_in,
    )
