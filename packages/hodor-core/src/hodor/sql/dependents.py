"""The relations on which a statement hangs what it makes: a view, a trigger, a policy, a foreign key."""

from __future__ import annotations

import re
from contextlib import suppress

from msgspec.structs import replace

from hodor.model.query import Name, Statement
from hodor.sql.cursor import Cursor
from hodor.sql.tokens import STRINGS, Sql, Unreadable, tokenize
from hodor.sql.words import words

_VIEW = re.compile(r"create (or replace )?(recursive |materialized )?view ")
_STATEMENT = re.compile(r"\s*(create|alter)\s", re.IGNORECASE)
_MAKES = re.compile(r"\b(create|add) ")
_MAKES_BLINDLY = re.compile(r"\b(create|add) (?!or replace |(\w+ ){0,3}if not exists )")
_CHECKS_FIRST = re.compile(r"\bnot exists \(|\bexception when ")
_BEFORE_A_RELATION = words("on from join table only to references")


def with_carriers(statement: Statement, sql: Sql) -> Statement:
    if not sql.rules.queries.binds_views:
        return statement
    cursor = Cursor(sql)
    first = cursor.peek()
    if first == "do":
        return _of_a_block(statement, sql)
    if first not in ("create", "alter"):
        return statement
    if statement.effect == "unknown" or cursor.take("create statistics"):
        return replace(statement, hangs_on=_names(sql))
    if _VIEW.match(" ".join(cursor.words[:6])):
        return replace(statement, hangs_on=tuple(it.name for it in statement.reads if it.kind == "relation"))
    referenced = []
    while first == "alter" and cursor.skip_to("references"):
        with suppress(Unreadable):
            referenced.append(cursor.name())
    return replace(statement, hangs_on=tuple(referenced))


def _of_a_block(statement: Statement, sql: Sql) -> Statement:
    """Procedural code also runs the statements in its strings. Any other string may be a password."""
    bodies = _strings(sql)
    parts = [*bodies, *(it for body in bodies for it in _strings(body) if _STATEMENT.match(it.text))]
    spaced = " ".join(word for part in parts for word in Cursor(part).words)
    if not _MAKES.search(spaced):
        return statement
    is_careful = _CHECKS_FIRST.search(spaced) or not _MAKES_BLINDLY.search(spaced)
    # One that is left in place keeps the rows of the day on which it was made.
    repeats = is_careful and "materialized view" not in spaced
    names = tuple(dict.fromkeys(name for part in parts for name in _names(part)))
    return replace(statement, hangs_on=names, again="same" if repeats else "differs")


def _strings(sql: Sql) -> list[Sql]:
    found = []
    for token in sql.tokens:
        if token.token_type in STRINGS:
            with suppress(Unreadable):
                found.append(tokenize(token.text, sql.grammar))
    return found


def _names(sql: Sql) -> tuple[Name, ...]:
    """All that could be relations' names, in a statement that is not understood."""
    cursor = Cursor(sql)
    found: dict[Name, None] = {}
    for index, before in enumerate(cursor.words[:-1], start=1):
        cursor.index = index
        with suppress(Unreadable):
            if before != "." and (len(name := cursor.name()) > 1 or before in _BEFORE_A_RELATION):
                found[name] = None
    return tuple(found)
