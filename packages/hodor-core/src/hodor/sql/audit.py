"""Checks a walk against the tokens, since sqlglot's tree can leave things out."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot.tokenizer_core import Token
from sqlglot.tokenizer_core import TokenType as T

from hodor.model.query import RUN_MARKER
from hodor.sql import volatility
from hodor.sql.expressions import run_values
from hodor.sql.tokens import Unreadable
from hodor.sql.walk import Walk
from hodor.sql.words import BEFORE_BRACKET, SOFT_KEYWORDS, words

_NAMES = frozenset({T.VAR, T.IDENTIFIER})


class Calls(NamedTuple):
    functions: tuple[str, ...]
    unfamiliar: tuple[str, ...]


def audit(walk: Walk) -> Calls:
    """Add the calls and run values that the tree lacks. Give up if it lacks what follows a FROM or JOIN."""
    grammar, tokens = walk.grammar, walk.sql.tokens
    for index, token in enumerate(tokens[:-1]):
        following = tokens[index + 1]
        if following.token_type is T.L_PAREN:
            if not _is_seen(walk, token.start):
                _add_call(walk, index)
        elif token.token_type is T.FROM or token.token_type is T.JOIN:
            is_name = following.token_type in _NAMES
            if is_name and not _is_seen(walk, following.start) and not _is_syntax(walk, index + 1):
                raise Unreadable(f"sqlglot skipped a name on line {following.line}")
    user_types = words(walk.rules.functions.user_types or "")
    for token in tokens:
        if token.token_type in _NAMES and not _is_seen(walk, token.start):
            _add_skipped_name(walk, token)
        elif token.text.lower() in user_types and _is_type(walk, token):
            walk.note_type(token.text)
    if RUN_MARKER in walk.sql.text:
        for token in tokens:
            for name in run_values(token.text) if token.start not in walk.markers_at else ():
                walk.ledger.volatile(name, volatility.Spelling("run", computed=True))
    _add_file_times(walk)
    calls = [walk.calls[start] for start in sorted(walk.calls)]
    calls = [(name, qualified) for name, qualified in calls if qualified or name not in grammar.syntax]
    unfamiliar = (
        name
        for name, qualified in calls
        if qualified or not (name in grammar.built_ins or name in grammar.volatile.by_name)
    )
    functions = dict.fromkeys(name for name, _ in calls) | walk.types
    return Calls(tuple(functions), tuple(dict.fromkeys(unfamiliar)))


def _add_file_times(walk: Walk) -> None:
    """A file's version is of its content, so it does not cover the time that some readers show."""
    ledger = walk.ledger
    is_named = ledger.lost or "last_modified" in ledger.names
    if any(is_named or read in ledger.stars for read in walk.timed_files):
        ledger.volatile("last_modified", volatility.RANDOM)


def _is_seen(walk: Walk, start: int) -> bool:
    return start in walk.calls or start in walk.names_at or start in walk.table_calls


def _is_type(walk: Walk, token: Token) -> bool:
    is_name = _is_seen(walk, token.start) or token.text.lower() in walk.unplaced_names
    return not is_name and token.token_type in walk.grammar.dialect.parser_class.TYPE_TOKENS


def _is_syntax(walk: Walk, index: int) -> bool:
    """Whether a word after FROM starts an expression with a grammar of its own, as in `extract`."""
    tokens = walk.sql.tokens
    is_call = index + 1 < len(tokens) and tokens[index + 1].token_type is T.L_PAREN
    return is_call or tokens[index].text.lower() in volatility.WITHOUT_BRACKETS


def _add_skipped_name(walk: Walk, token: Token) -> None:
    """A word that is not in the tree as a name is nearly always a keyword, but could be any name."""
    folded = walk.grammar.fold(token.text, token.token_type is T.IDENTIFIER)
    walk.loose_names.add(walk.source_name(folded))
    name = folded.lower()
    if name in SOFT_KEYWORDS or name in walk.unplaced_names or name in volatility.WITHOUT_BRACKETS:
        return
    walk.ledger.lost |= name in walk.ledger.names
    walk.ledger.skipped.add(name)


def _add_call(walk: Walk, index: int) -> None:
    token = walk.sql.tokens[index]
    name = token.text.lower()
    if token.token_type is T.VAR:
        if name in BEFORE_BRACKET or name in walk.unplaced_names:
            return
    elif (
        name not in walk.grammar.own_grammar
        or token.token_type in walk.grammar.dialect.parser_class.TYPE_TOKENS
    ):
        return
    walk.calls[token.start] = (name, False)
    spelling = None if name in walk.grammar.syntax else walk.grammar.volatile.of_call(name, 0)
    if spelling:
        walk.ledger.volatile(name, spelling._replace(computed=True))
