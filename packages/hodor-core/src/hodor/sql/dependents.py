"""The relations on which a statement hangs what it makes: a view, a trigger, a policy, a foreign key."""

from __future__ import annotations

import re
from contextlib import suppress

from sqlglot.tokenizer_core import TokenType as T

from hodor.model.query import Name, Statement
from hodor.sql.cursor import Cursor
from hodor.sql.tokens import STRINGS, Sql, Unreadable, tokenize

_VIEW = re.compile(r"create (or replace )?(recursive |materialized )?view ")
_MAKES = re.compile(r"\b(create|add)\b", re.IGNORECASE)
_CHECKS_FIRST = re.compile(r"\bnot\s+exists\b|\bexception\s+when\b", re.IGNORECASE)
# Its rows are those of the day on which it was made.
_KEEPS_ROWS = re.compile(r"\bmaterialized\s+view\b", re.IGNORECASE)


def hangs_on(statement: Statement, sql: Sql) -> tuple[Name, ...]:
    """Of a statement that is not understood, every name in it."""
    if not sql.rules.queries.binds_views:
        return ()
    cursor = Cursor(sql)
    first, is_opaque = cursor.peek(), statement.effect == "unknown"
    if first == "do":
        return tuple(name for body in _strings(sql) if _makes_blindly(body.text) for name in _in_code(body))
    if first not in ("create", "alter"):
        return ()
    if is_opaque or cursor.take("create statistics"):
        return _names(sql)
    if _VIEW.match(" ".join(cursor.words[:6])):
        return tuple(read.name for read in statement.reads if read.kind == "relation")
    referenced = []
    while first == "alter" and cursor.skip_to("references"):
        with suppress(Unreadable):
            referenced.append(cursor.name())
    return tuple(referenced)


def _makes_blindly(code: str) -> bool:
    return bool(_KEEPS_ROWS.search(code) or (_MAKES.search(code) and not _CHECKS_FIRST.search(code)))


def _in_code(code: Sql) -> tuple[Name, ...]:
    """Procedural code also runs the statements in its strings. Any other string may be a password."""
    parts = (code, *(string for string in _strings(code) if _MAKES.search(string.text)))
    return tuple(dict.fromkeys(name for part in parts for name in _names(part)))


def _strings(sql: Sql) -> list[Sql]:
    found = []
    for token in sql.tokens:
        if token.token_type in STRINGS:
            with suppress(Unreadable):
                found.append(tokenize(token.text, sql.grammar))
    return found


def _names(sql: Sql) -> tuple[Name, ...]:
    cursor = Cursor(sql)
    found: dict[Name, None] = {}
    for index in range(len(sql.tokens)):
        if index == 0 or sql.tokens[index - 1].token_type is not T.DOT:
            cursor.index = index
            with suppress(Unreadable):
                found[cursor.name()] = None
    return tuple(found)
