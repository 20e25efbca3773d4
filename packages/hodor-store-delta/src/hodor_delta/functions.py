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


def list_built_ins(warehouse: Warehouse) -> frozenset[str]:
    return frozenset(_GRAMMAR | {row[0].lower() for row in warehouse.query("show system functions")})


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


def describe(name: str, built_ins: Collection[str], routines: Sequence[_Routine]) -> Function | None:
    built_in = name in built_ins
    if not built_in and not routines:
        return None
    routines = sorted(routines, key=lambda routine: (routine.catalog, routine.schema))
    return Function(
        definition=token(routines) if routines else "",
        bodies=tuple(query for routine in routines if (query := routine.query)),
        volatile=any(routine.deterministic not in ("YES", "TRUE") for routine in routines)
        or (built_in and _VOLATILE.fullmatch(name) is not None),
        opaque=any(routine.query is None for routine in routines)
        or (built_in and _READS_DATA.fullmatch(name) is not None),
    )
