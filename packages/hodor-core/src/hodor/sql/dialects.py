"""How the warehouses differ. A dialect that is not listed gets the cautious defaults."""

from __future__ import annotations

import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy
from sqlglot.tokens import Tokenizer

from hodor.sql import volatility, words

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_POSTGRES_NAME_BYTES = 63


class WritesThrough(NamedTuple):
    """The ways in which a statement can write a table that it does not name."""

    views: bool = False
    functions: bool = True


@dataclass(frozen=True)
class Rules:
    name: str
    dialect: Dialect
    tokenizer: type[Tokenizer]
    built_ins: frozenset[str]
    own_grammar: frozenset[str]
    """Functions that sqlglot parses in a special way, keeping no name."""
    first_class: bool = False
    """Its scopes, and the names that it gives to columns, are known well enough to forgive aliases."""
    syntax: frozenset[str] = words.SYNTAX
    generators: frozenset[str] = words.GENERATORS
    volatile: Mapping[str, volatility.Spelling] = field(default_factory=lambda: volatility.ANY_DIALECT)
    volatile_prefixes: tuple[str, ...] = ("ai_",)
    """Start the names of functions that ask a model or the system's own state."""
    system_columns: frozenset[str] = frozenset()
    """Columns whose values a table's version does not cover."""
    clock_literals: bool = True
    writes_through: WritesThrough = field(default_factory=WritesThrough)

    def fold(self, name: str, quoted: bool) -> str:
        """A name in the form in which the warehouse compares it."""
        if self.name == "databricks":
            return name.lower()
        if self.name == "duckdb":
            return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)
        if self.name == "postgres":
            folded = name if quoted else name.translate(_ASCII_LOWER)
            return folded.encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")
        strategy = None if quoted else self.dialect.normalization_strategy
        if strategy is NormalizationStrategy.UPPERCASE:
            return name.upper()
        return name.lower() if strategy is NormalizationStrategy.LOWERCASE else name

    def volatile_call(self, name: str, arguments: int) -> volatility.Spelling | None:
        spelling = self.volatile.get(name)
        if spelling is None:
            pure = name in ("pg_typeof", "pg_size_pretty", "pg_size_bytes")
            return volatility.RANDOM if name.startswith(self.volatile_prefixes) and not pure else None
        return spelling if spelling.max_arguments is None or arguments <= spelling.max_arguments else None


_FIRST_CLASS: dict[str, dict[str, Any]] = {
    "duckdb": {
        "syntax": words.DUCKDB_SYNTAX,
        "generators": words.DUCKDB_GENERATORS,
        "volatile": volatility.DUCKDB,
        "volatile_prefixes": (),
        "clock_literals": False,
    },
    "postgres": {
        "syntax": words.POSTGRES_SYNTAX,
        "generators": words.POSTGRES_GENERATORS,
        "volatile": volatility.POSTGRES,
        "volatile_prefixes": ("pg_",),
        "system_columns": words.words("ctid tableoid"),
        "writes_through": WritesThrough(views=True),
    },
    "databricks": {
        "syntax": words.DATABRICKS_SYNTAX,
        "generators": words.DATABRICKS_GENERATORS,
        "volatile": volatility.DATABRICKS,
        "system_columns": words.words("_metadata"),
        "writes_through": WritesThrough(functions=False),
    },
}


@cache
def rules_for(name: str) -> Rules:
    name = name.strip().lower()
    dialect = Dialect.get_or_raise(name)
    parser = dialect.parser_class
    own_grammar = frozenset(word.lower() for word in parser.FUNCTION_PARSERS) - {"and", "or", "merge"}
    built_ins = own_grammar.union(word.lower() for word in parser.FUNCTIONS)
    if name == "databricks":
        built_ins |= words.DATABRICKS_BUILT_INS
    # By default, all that follows a word such as VACUUM becomes one string.
    tokenizer = type("EveryWordTokenizer", (dialect.tokenizer_class,), {"COMMANDS": set()})
    differences = _FIRST_CLASS.get(name, {})
    return Rules(name, dialect, tokenizer, built_ins, own_grammar, bool(differences), **differences)
