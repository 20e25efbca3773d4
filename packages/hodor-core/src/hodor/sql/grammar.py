"""A warehouse's rules, joined with what sqlglot knows of its dialect."""

from __future__ import annotations

from functools import cache

from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from hodor.api.sql_rules import SqlRules
from hodor.model.names import Case, folder
from hodor.sql.volatility import Spellings
from hodor.sql.words import SYNTAX, words

_CASES: dict[NormalizationStrategy, Case] = {
    NormalizationStrategy.UPPERCASE: "upper",
    NormalizationStrategy.LOWERCASE: "lower",
}


class Grammar:
    def __init__(self, rules: SqlRules) -> None:
        self.rules = rules
        self.dialect = dialect = Dialect.get_or_raise(rules.dialect)
        parser = dialect.parser_class
        # By default, all that follows a word such as VACUUM becomes one string.
        self.tokenizer = type("EveryWordTokenizer", (dialect.tokenizer_class,), {"COMMANDS": set()})
        self.own_grammar = frozenset(map(str.lower, parser.FUNCTION_PARSERS)) - {"and", "or", "merge"}
        """Functions that sqlglot parses in a special way, keeping no name."""
        self.built_ins = self.own_grammar.union(
            map(str.lower, parser.FUNCTIONS), words(rules.functions.built_ins)
        )
        self.built_in_schemas = {tuple(name.split(".")) for name in words(rules.functions.built_in_schemas)}
        self.types = parser.TYPE_TOKENS
        self.syntax = SYNTAX | words(rules.functions.syntax)
        self.volatile = Spellings(rules.volatility)
        self.knows_scopes = rules.queries.scopes != "unknown"
        self.fold = folder(rules.folding, _CASES.get(dialect.normalization_strategy, "kept"))


grammar_of = cache(Grammar)
