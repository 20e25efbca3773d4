"""Analysis of SQL text: its canonical form, inputs, volatile values and use of columns.

This is the only part of hodor that imports sqlglot. Its functions are thread-safe, and never raise.
"""

from __future__ import annotations

import logging

from sqlglot.tokenizer_core import TokenType as T

from hodor.api.sql_rules import SqlRules
from hodor.model.hashing import text_digest
from hodor.model.query import Query, Sent, Statement
from hodor.sql.forms import as_sent
from hodor.sql.grammar import grammar_of
from hodor.sql.scripts import classify
from hodor.sql.summary import summarise
from hodor.sql.tokens import Unreadable, tokenize

__all__ = ["analyse_query", "analyse_script", "read_statements"]

# sqlglot logs the text of statements that it half understands, and that text can hold secrets.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def analyse_query(text: str, rules: SqlRules) -> Query:
    """Analyse one query, or a `CREATE VIEW` statement as a catalog gives it."""
    try:
        return summarise(tokenize(text, grammar_of(rules)))
    except Unreadable as error:
        reason = str(error)
    except RecursionError:
        reason = "it is nested too deeply"
    except Exception as error:  # The message could quote the SQL, so give only the type.
        reason = f"the analysis failed with {type(error).__name__}"
    return Query(shape=text_digest(f"text\0{text}"), unreadable=reason)


def analyse_script(text: str, rules: SqlRules) -> tuple[Statement, ...]:
    """Analyse each statement of a hook or header. One that is not understood has the effect `unknown`."""
    try:
        return tuple(map(classify, tokenize(text, grammar_of(rules)).split(T.SEMICOLON)))
    except Exception:
        return (Statement("unknown"),)


def read_statements(text: str, rules: SqlRules) -> tuple[Sent, ...]:
    """The same classification, with each statement's text and how far it can reach."""
    try:
        return tuple(map(as_sent, tokenize(text, grammar_of(rules)).split(T.SEMICOLON)))
    except Exception:
        return (Sent(text=text),)
