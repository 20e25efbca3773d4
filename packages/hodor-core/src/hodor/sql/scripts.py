"""Sorts the statements of a hook by their effect. sqlglot doesn't parse most DDL, so this reads words."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec.structs import replace
from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from hodor.sql.facts import QUERY_STARTS
from hodor.sql.reads import call_hash, is_local, named_read
from hodor.sql.tokens import STRINGS, Sql, Unreadable
from hodor.sql.words import words
from hodor.sql.writes import parsed_statement
from hodor.sql_facts import RUN_MARKER, Name, Read, Statement

_UNKNOWN = Statement("unknown")
_TRANSACTION = re.compile(
    r"(begin|start transaction|commit|end)"
    r"( (work|transaction|isolation|level|read|only|write|committed|repeatable|serializable|,))*"
)
_ANNOTATING_ACTION = re.compile(
    r"(add (constraint|primary key|foreign key|unique|check)|(drop|validate|rename) constraint"
    r"|drop (primary|foreign) key|(set|unset) (tblproperties|tags)|(set )?owner to|cluster (by|on)"
    r"|(set|reset) \(|set (logged|unlogged|tablespace)|replica identity"
    r"|(alter|change)( column)? \S+ (comment|(set|unset) tags|(set|drop) not null|set statistics))(?!\w)"
)
_RELATION_KINDS = ("table", "view", "materialized view")
_OTHER_OBJECTS = words("""
    all catalog constraint database domain extension function index macro procedure role schema sequence
    type volume
""")


class _Words:
    """A cursor over one statement's tokens."""

    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.words = [_word(sql, token) for token in sql.tokens]
        self.index = 0

    def rest(self) -> list[str]:
        return self.words[self.index :]

    def peek(self) -> str:
        return self.words[self.index] if self.index < len(self.words) else ""

    def take(self, *phrases: str) -> bool:
        """Step over the first of the phrases that comes next, unless it starts a dotted name."""
        for phrase in phrases:
            for end in range(self.index + 1, self.index + phrase.count(" ") + 2):
                if " ".join(self.words[self.index : end]) == phrase and self.words[end : end + 1] != ["."]:
                    self.index = end
                    return True
        return False

    def skip_to(self, word: str) -> bool:
        found = word in self.rest()
        if found:
            self.index = self.words.index(word, self.index) + 1
        return found

    def skip_brackets(self) -> None:
        if self.peek() == "(":
            self.index = self.sql.closing(self.index) + 1

    def name(self) -> Name:
        first, parts = self.index, []
        while True:
            if self.peek() != '"' and not self.peek().isidentifier():
                raise Unreadable("a name is missing")
            parts.append((self.sql.tokens[self.index].text, self.peek() == '"'))
            self.index += 1
            if self.peek() != ".":
                break
            self.index += 1
        read = named_read(self.sql, parts, first, self.index - 1)
        if read.kind != "relation" or (read.name == ("identifier",) and self.peek() == "("):
            raise Unreadable("a name is not a relation's")
        return read.name

    def names(self) -> tuple[Name, ...]:
        names = [self.name()]
        self.skip_brackets()
        while self.take(","):
            names.append(self.name())
            self.skip_brackets()
        return tuple(names)


def _word(sql: Sql, token: Token) -> str:
    if token.token_type in STRINGS:
        return "'"
    return '"' if token.token_type is T.IDENTIFIER else " ".join(sql.written(token).lower().split())


def script_statements(sql: Sql) -> tuple[Statement, ...]:
    return tuple(_statement(part) for part in sql.split(T.SEMICOLON))


def _statement(sql: Sql) -> Statement:
    cursor = _Words(sql)
    first = cursor.peek()
    try:
        if first in QUERY_STARTS or first in ("insert", "update", "delete", "merge"):
            return parsed_statement(sql)
        if _TRANSACTION.fullmatch(" ".join(cursor.words)):
            return Statement("none")
        cursor.index = 1
        return _BY_FIRST_WORD[first](cursor) if first in _BY_FIRST_WORD else _UNKNOWN
    except Exception:  # One statement that is not understood says nothing about the others.
        return _UNKNOWN


def _nothing(cursor: _Words) -> Statement:
    return Statement("none")


def _explain(cursor: _Words) -> Statement:
    return _UNKNOWN if {"analyze", "analyse"}.intersection(cursor.words) else Statement("none")


def _force(cursor: _Words) -> Statement:
    return Statement("none") if cursor.take("checkpoint") else _UNKNOWN


def _set(cursor: _Words) -> Statement:
    """A setting's value is plain text, but a variable's is an expression, which may read tables."""
    is_variable = cursor.words[0] == "declare" or cursor.take("variable", "var")
    if "cursor" in cursor.words:
        return _UNKNOWN
    tokens = cursor.sql.tokens
    is_computed = is_variable or "(" in cursor.words or any(RUN_MARKER in token.text for token in tokens)
    if not is_computed or not (cursor.skip_to("=") or cursor.skip_to("to") or cursor.skip_to("default")):
        return _UNKNOWN if "select" in cursor.words else Statement("session")
    select = Token(T.SELECT, "select", start=tokens[0].start, end=tokens[0].end)
    return parsed_statement(cursor.sql.part([select, *tokens[cursor.index :]]), otherwise="session")


def _session(cursor: _Words) -> Statement:
    is_load_data = cursor.words[:2] == ["load", "data"]
    return _UNKNOWN if is_load_data else Statement("session")


def _grant(cursor: _Words) -> Statement:
    if not cursor.skip_to("on") or _is_other_object(cursor):
        return Statement("annotates")
    cursor.take(*_RELATION_KINDS)
    return Statement("annotates", cursor.names())


def _is_other_object(cursor: _Words) -> bool:
    return cursor.peek() in _OTHER_OBJECTS and cursor.rest()[1:2] not in (["."], ["to"], ["from"], ["is"])


def _comment(cursor: _Words) -> Statement:
    if cursor.take("on column"):
        return Statement("annotates", (cursor.name()[:-1],))
    return _grant(cursor)


def _maintain(cursor: _Words) -> Statement:
    cursor.skip_brackets()
    while cursor.take("full", "freeze", "verbose", "analyze", "analyse", "table", "concurrently"):
        pass
    if not cursor.peek() or cursor.peek() in ("'", "tables") or _is_other_object(cursor):
        return Statement("annotates")
    return Statement("annotates", cursor.names())


def _create(cursor: _Words) -> Statement:
    if cursor.take("index", "unique index", "bloomfilter index") and cursor.skip_to("on"):
        cursor.take("only", "table")
        return Statement("annotates", (cursor.name(),))
    if cursor.take("schema"):
        return _UNKNOWN if "create" in cursor.rest() else Statement("annotates")
    # Such a table's rows come from somewhere that the statement does not read.
    if {"location", "options", "inherits", "foreign", "external"}.intersection(_outside_brackets(cursor)):
        return _UNKNOWN
    statement = parsed_statement(cursor.sql)
    is_partition = "partition of" in " ".join(cursor.words)
    return _UNKNOWN if is_partition else statement


def _outside_brackets(cursor: _Words) -> list[str]:
    """The words before the statement's query."""
    found = []
    while cursor.peek() not in ("", "as"):
        found.append(cursor.peek())
        cursor.index += 1
        cursor.skip_brackets()
    return found


def _drop(cursor: _Words) -> Statement:
    if cursor.take("index"):
        return Statement("annotates")
    return _empty(cursor) if cursor.take(*_RELATION_KINDS) else _UNKNOWN


def _empty(cursor: _Words) -> Statement:
    """DROP or TRUNCATE. With CASCADE, they reach relations that they don't name."""
    cursor.take("table")
    cursor.take("if exists", "only")
    targets = cursor.names()
    return _UNKNOWN if "cascade" in cursor.rest() else Statement("writes", targets)


def _alter(cursor: _Words) -> Statement:
    if cursor.take("default privileges", "index"):
        return Statement("annotates")
    if not cursor.take(*_RELATION_KINDS):
        return _UNKNOWN
    cursor.take("if exists")
    cursor.take("only")
    target = cursor.name()
    actions = cursor.sql.part(cursor.sql.tokens[cursor.index :]).split(T.COMMA)
    if actions and all(_ANNOTATING_ACTION.match(" ".join(_Words(action).words)) for action in actions):
        return Statement("annotates", (target,))
    if cursor.take("rename to"):
        new = cursor.name()
        beside_old = (*target[: -len(new)], *new)
        # Databricks may put a bare new name in the current schema.
        places = (beside_old, new) if cursor.sql.rules.name == "databricks" else (beside_old,)
        return Statement("writes", tuple(dict.fromkeys((target, *places))))
    if "cascade" in cursor.rest() or cursor.peek() not in ("add", "alter", "drop", "rename"):
        return _UNKNOWN
    if {"mask", "filter", "partition"}.intersection(cursor.rest()):
        return _UNKNOWN
    if cursor.peek() in ("drop", "rename") and len(actions) == 1:
        return Statement("writes", (target,))
    return replace(parsed_statement(cursor.sql), targets=(target,))


def _copy(cursor: _Words) -> Statement:
    cursor.take("into")
    target = cursor.name()
    cursor.skip_brackets()
    if not cursor.take("from") or cursor.peek() != "'":
        return _UNKNOWN
    sql, path = cursor.sql, cursor.sql.tokens[cursor.index].text
    call = call_hash(sql, cursor.index, len(sql.tokens) - 1)
    is_file = sql.rules.name == "duckdb" and is_local(path) and RUN_MARKER not in path
    read = Read((path,), "files", call) if is_file else Read(("copy",), "function", call)
    return Statement("writes", (target,), (read,))


_BY_FIRST_WORD: dict[str, Callable[[_Words], Statement]] = {
    **dict.fromkeys(("show", "describe", "desc", "summarize", "checkpoint", "lock"), _nothing),
    **dict.fromkeys(("analyze", "analyse", "vacuum", "optimize", "reindex", "cluster"), _maintain),
    **dict.fromkeys(("reset", "use", "load", "install"), _session),
    **dict.fromkeys(("grant", "revoke", "deny"), _grant),
    **dict.fromkeys(("set", "declare"), _set),
    "alter": _alter,
    "comment": _comment,
    "copy": _copy,
    "create": _create,
    "drop": _drop,
    "explain": _explain,
    "force": _force,
    "truncate": _empty,
}
