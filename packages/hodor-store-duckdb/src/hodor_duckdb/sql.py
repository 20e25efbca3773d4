"""Writing and batching DuckDB SQL."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from hodor import Warehouse

Key = TypeVar("Key")
Query = Callable[[str], list[tuple[Any, ...]]]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def quote(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def token(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def plan_of(statement: str) -> str:
    """SQL for the bound plan, or the binder's error, of the statement that an expression holds.

    The statement is not run.
    """
    options = "optimize := false, skip_null := true, skip_empty := true, skip_default := true"
    return f"json_serialize_plan({statement}, {options})"


def plans(warehouse: Warehouse, statements: Iterable[str]) -> dict[str, Any]:
    listed = literals(statements)
    rows = warehouse.query(f"select s, {plan_of('s')} from unnest([{listed}]) as t(s)") if listed else []
    return {statement: json.loads(plan) for statement, plan in rows}


def each(query: Query, queries: Mapping[Key, str]) -> dict[Key, list[tuple[Any, ...]] | Exception]:
    """Run queries of one shape as one statement. One that fails spoils only itself.

    Each is given without its leading `select`.
    """
    keys = list(queries)
    if not keys:
        return {}
    try:
        rows = query(" union all ".join(f"select {n}, {queries[k]}" for n, k in enumerate(keys)))
    except Exception as error:
        # After Ctrl+C or a timeout, starting the scans again would hold up dbt's exit.
        if isinstance(error, TimeoutError) or "INTERRUPT Error" in str(error):
            raise
        if len(keys) == 1:
            return {keys[0]: error}
        halves = keys[: len(keys) // 2], keys[len(keys) // 2 :]
        first, second = (each(query, {key: queries[key] for key in half}) for half in halves)
        return first | second
    grouped: list[list[tuple[Any, ...]]] = [[] for _ in keys]
    for row in rows:
        grouped[row[0]].append(row[1:])
    return dict(zip(keys, grouped, strict=True))


def first_line(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line not in ("", "Runtime Error")), type(error).__name__)
