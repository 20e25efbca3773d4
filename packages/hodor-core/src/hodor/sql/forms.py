"""How far each statement of a text can reach beyond the relations that it names as targets."""

from __future__ import annotations

import re

from sqlglot.tokenizer_core import TokenType as T

from hodor.sql.cursor import Cursor
from hodor.sql.facts import QUERY_STARTS
from hodor.sql.scripts import ROW_WRITES, classify
from hodor.sql.tokens import Sql, Unreadable
from hodor.sql_facts import Form, Name, Sent, Statement

# What these read, they also lock or tie to something, which its owner would feel.
_BINDS_WHAT_IT_READS = (
    *(" references ", " inherits ", " partition of ", " clone ", " including "),
    *(" for update ", " for no key update ", " for share ", " for key share "),
)
_TEMPORARY = re.compile(r" create (or replace )?(local )?temp(orary)? ")
_HARMLESS = ("show", "describe", "desc", "summarize", "explain", "begin", "start", "commit", "end")
_BEFORE_THE_KIND = ("or replace", "unlogged", "recursive", "global", "local", "temp", "temporary")


def sent_statements(sql: Sql) -> tuple[Sent, ...]:
    return tuple(_sent(part) for part in sql.split(T.SEMICOLON))


def _sent(sql: Sql) -> Sent:
    cursor, statement = Cursor(sql), classify(sql)
    spaced = f" {' '.join(cursor.words)} "
    try:
        form, targets = _form(cursor, statement)
    except Unreadable:
        form, targets = "other", statement.targets
    calls = (*statement.functions, *(read.name[0] for read in statement.reads if read.kind == "function"))
    return Sent(
        text=sql.text[sql.tokens[0].start : sql.tokens[-1].end + 1],
        form=form,
        targets=targets,
        reads=tuple(read.name for read in statement.reads if read.kind == "relation"),
        calls=calls,
        confined=form not in ("rename", "drop", "other")
        and statement.effect in ("none", "writes")
        and not any(phrase in spaced for phrase in _BINDS_WHAT_IT_READS),
        temporary=form in ("table", "view") and len(targets[0]) == 1 and bool(_TEMPORARY.match(spaced)),
        understood=statement.effect != "unknown",
    )


def _form(cursor: Cursor, statement: Statement) -> tuple[Form, tuple[Name, ...]]:
    first, targets = cursor.peek(), statement.targets
    if first in QUERY_STARTS or first in ROW_WRITES or (first == "copy" and targets):
        return "rows" if targets else "query" if statement.effect == "none" else "other", targets
    if first in _HARMLESS and statement.effect == "none":
        return "query", ()
    if first == "alter" and len(targets) > 1:
        return "rename", targets
    if cursor.take("drop view", "drop table"):
        cursor.take("if exists")
        return "drop", cursor.names()
    if not cursor.take("create"):
        return "other", targets
    while cursor.take(*_BEFORE_THE_KIND):
        pass
    is_view = cursor.peek() == "view"
    if not cursor.take("table", "view"):
        return "other", targets
    cursor.take("if not exists")
    # The name is known even where the query after it is not understood.
    named = tuple(dict.fromkeys((cursor.name(), *targets)))
    if len(named) > 1:
        return "rows", named
    return "view" if is_view else "table", named
