"""What a function's name may call, from `pg_proc`."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hodor import Function
from hodor_postgres.probe.builtins import RUNS_QUERIES, SETTINGS_ONLY, SYNTAX
from hodor_postgres.probe.reader import Reader, literal

# Object ids below 16384 belong to what initdb created.
_OVERLOADS = r"""
select lower(p.proname), n.nspname, p.oid < 16384, l.lanname, p.provolatile, p.prosrc,
    (select e.extname || ' ' || e.extversion from pg_depend d join pg_extension e on e.oid = d.refobjid
        where d.classid = 'pg_proc'::regclass and d.objid = p.oid and d.deptype = 'e'),
    case when p.oid < 16384 then '' when p.prokind <> 'a' then pg_get_functiondef(p.oid)
        else p.oid::regprocedure::text || (to_jsonb(a) - 'aggfnoid')::text end,
    case when p.oid >= 16384 then pg_get_expr(p.proargdefaults, 0) end,
    p.prosecdef or p.proconfig is not null,
    array(
        select distinct lower(callee.proname) collate "C" from pg_proc callee
        where p.oid >= 16384 and l.lanname <> 'sql'
        and (callee.oid >= 16384 or callee.provolatile <> 'i' and callee.proname not in ({harmless}))
        and (
            callee.oid in (a.aggtransfn, a.aggfinalfn, a.aggcombinefn, a.aggmtransfn, a.aggminvtransfn,
                a.aggmfinalfn)
            or lower(callee.proname) in (
                select lower(word[1]) from regexp_matches(p.prosrc, '(\w+)"?\s*\(', 'g') as word))
        order by 1)
from pg_proc p
join pg_namespace n on n.oid = p.pronamespace
join pg_language l on l.oid = p.prolang
left join pg_aggregate a on a.aggfnoid = p.oid
where lower(p.proname) in ({names}) and not starts_with(n.nspname, 'pg_temp_')
"""
_COMMENTS_AND_QUOTES = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*\"""", re.DOTALL)
_QUERY_START = re.compile(r"[\s(]*(select|with|values)\b", re.IGNORECASE)
_WRITES = re.compile(r";|\b(insert|update|delete|merge)\b", re.IGNORECASE)
_LOOKS_OUTSIDE = re.compile(
    r"\b(execute|(select|perform)\b[^;]*\bfrom|plpy|current_\w+|localtime\w*|session_user)\b", re.IGNORECASE
)


class _Overload(NamedTuple):
    name: str
    schema: str
    built_in: bool
    language: str
    volatility: str
    source: str
    extension: str | None
    definition: str
    defaults: str | None
    own_session: bool
    """It runs as another role or with other settings, so a name in it may mean something else."""
    callees: list[str]


def read_functions(reader: Reader, names: Sequence[str], search_path: Sequence[str]) -> dict[str, Function]:
    overloads: dict[str, list[_Overload]] = defaultdict(list)
    if names:
        wanted, harmless = (", ".join(map(literal, sorted(group))) for group in (names, SETTINGS_ONLY))
        for row in reader.query(_OVERLOADS.format(names=wanted, harmless=harmless)):
            overloads[row[0]].append(_Overload(*row))
    found = {name: Function() for name in names if name in SYNTAX}
    return found | {name: _combine(group, search_path) for name, group in overloads.items()}


def _combine(overloads: Sequence[_Overload], search_path: Sequence[str]) -> Function:
    parts = sorted(map(_describe, overloads), key=lambda part: part.definition)
    definitions = [part.definition for part in parts if part.definition]
    if definitions:
        # The order in which its schemas are searched decides what a bare call means.
        schemas = {overload.schema for overload in overloads}
        definitions += [schema for schema in search_path if schema in schemas and len(schemas) > 1]
    opaque = any(part.opaque for part in parts)
    return Function(
        definition=hashlib.sha256(repr(definitions).encode()).hexdigest()[:32] if definitions else "",
        bodies=tuple(dict.fromkeys(body for part in parts for body in part.bodies)),
        volatile=any(part.volatile for part in parts),
        opaque=opaque,
        # Only a volatile function may write. An opaque built-in runs whatever it is given.
        read_only=opaque and all(o.volatility != "v" and not o.built_in for o in overloads),
    )


def _describe(overload: _Overload) -> Function:
    name, immutable = overload.name, overload.volatility == "i"
    if overload.built_in or overload.extension:
        changes = not immutable and name not in SETTINGS_ONLY
        compiled = overload.built_in or (
            overload.language in ("c", "internal") and overload.volatility == "v"
        )
        return Function(
            definition=overload.extension or "",
            volatile=changes,
            opaque=changes and (not compiled or bool(RUNS_QUERIES.fullmatch(name))),
        )

    bodies = [f"select {overload.defaults}"] if overload.defaults else []
    if overload.language == "sql":
        body = _sql_body(overload)
        bare = _COMMENTS_AND_QUOTES.sub(" ", body)
        is_query = bool(_QUERY_START.match(bare)) and not _WRITES.search(bare)
        bodies += [body] if is_query else []
        opaque = not is_query or (overload.own_session and bool(_LOOKS_OUTSIDE.search(bare)))
    else:
        # Postgres does not check a claim to be immutable, and it is often made just to allow an index.
        opaque = not immutable or bool(_LOOKS_OUTSIDE.search(overload.source))
        if calls := ['"' + callee.replace('"', '""') + '"()' for callee in overload.callees]:
            bodies.append(f"select {', '.join(calls)}")
    return Function(definition=overload.definition, bodies=tuple(bodies), opaque=opaque)


def _sql_body(overload: _Overload) -> str:
    """A body in the SQL standard's form is stored parsed, and shows only in the whole definition."""
    body = overload.source
    if not body and (parsed := re.search(r"^(RETURN |BEGIN ATOMIC\n)(.*)", overload.definition, re.M | re.S)):
        body = parsed[0] if parsed[1] == "RETURN " else parsed[2].strip().removesuffix("END")
        body = re.sub(r"^\s*RETURN ", "select ", body)
    return body.strip().rstrip("; \n\t")
